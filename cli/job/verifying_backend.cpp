#include "cli/job/verifying_backend.h"

#include "core/error.h"
#include "core/image/difference.h"

namespace imgfilt {
namespace {

class VerifyingChain final : public PreparedGraph {
 public:
  VerifyingChain(Backend& backend, Backend& reference, const Graph& chain)
      : name_(backend.name()),
        reference_name_(reference.name()),
        chain_(backend.prepare(chain)),
        reference_(reference.prepare(chain)) {}

  Phases filter(ConstBand source, Band target) override {
    const Phases phases = chain_->filter(source, target);
    Image room(target.shape, target.rows.size());
    const Band expected = room.as_rows(target.rows);
    reference_->filter(source, expected);
    if (const auto difference = first_difference(expected, target)) {
      throw MismatchError("backends disagree at " + difference->describe(reference_name_, name_));
    }
    return phases;
  }

  std::vector<std::string> algorithms() const override { return chain_->algorithms(); }

 private:
  std::string_view name_;
  std::string_view reference_name_;
  std::unique_ptr<PreparedGraph> chain_;
  std::unique_ptr<PreparedGraph> reference_;
};

class VerifyingBackend final : public Backend {
 public:
  VerifyingBackend(Backend& backend, Backend& reference) : backend_(backend), reference_(reference) {}

  std::string_view name() const override { return backend_.name(); }
  std::string device() const override { return backend_.device(); }
  std::vector<Span> partition(Span rows) const override { return backend_.partition(rows); }
  std::size_t strip_bytes() const override { return backend_.strip_bytes(); }
  std::pmr::memory_resource& memory() override { return backend_.memory(); }

  std::unique_ptr<PreparedGraph> prepare(const Graph& chain) override {
    return std::make_unique<VerifyingChain>(backend_, reference_, chain);
  }

  Maximum maximum(ConstBand band) override {
    const Maximum result = backend_.maximum(band);
    if (result == reference_.maximum(band)) return result;
    throw MismatchError("{} and {} disagree on the maximum of rows {} to {}", name(), reference_.name(),
                        band.rows.begin, band.rows.end - 1);
  }

 private:
  Backend& backend_;
  Backend& reference_;
};

}  // namespace

std::unique_ptr<Backend> make_verifying_backend(Backend& backend, Backend& reference) {
  return std::make_unique<VerifyingBackend>(backend, reference);
}

}  // namespace imgfilt
