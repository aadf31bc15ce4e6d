#include "core/formats/decompressor.h"

#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include "core/formats/bytes.h"

namespace imgfilt {

class Decompressor::Library {
 public:
  virtual ~Library() = default;

  virtual void reset() = 0;
  /// Decompresses some data, and advances both arguments past it. Returns whether the stream has ended.
  virtual bool step(std::string_view& input, std::span<std::uint8_t>& output) = 0;

 protected:
  static void check(bool succeeded) {
    if (!succeeded) throw_damaged("its compressed data is broken, or fails its checksum");
  }
};

namespace {

class ZlibStream final : public Decompressor::Library {
  void reset() override {
    isal_inflate_init(state_.get());
    state_->crc_flag = ISAL_ZLIB;
  }

  bool step(std::string_view& input, std::span<std::uint8_t>& output) override {
    // ISA-L does not change its input, although its pointer is not const.
    state_->next_in = const_cast<std::uint8_t*>(unsigned_data(input));
    state_->avail_in = static_cast<std::uint32_t>(input.size());
    state_->next_out = output.data();
    state_->avail_out = static_cast<std::uint32_t>(std::min<std::size_t>(output.size(), INT32_MAX));
    check(isal_inflate(state_.get()) == ISAL_DECOMP_OK);
    input.remove_prefix(input.size() - state_->avail_in);
    output = output.subspan(static_cast<std::size_t>(state_->next_out - output.data()));
    return state_->block_state == ISAL_BLOCK_FINISH;
  }

  std::unique_ptr<inflate_state> state_ = std::make_unique_for_overwrite<inflate_state>();
};

class XzStream final : public Decompressor::Library {
 public:
  ~XzStream() override { lzma_end(&state_); }

 private:
  void reset() override { check(lzma_stream_decoder(&state_, UINT64_MAX, 0) == LZMA_OK); }

  bool step(std::string_view& input, std::span<std::uint8_t>& output) override {
    state_.next_in = unsigned_data(input);
    state_.avail_in = input.size();
    state_.next_out = output.data();
    state_.avail_out = output.size();
    const lzma_ret status = lzma_code(&state_, LZMA_RUN);
    check(status == LZMA_OK || status == LZMA_STREAM_END);
    input.remove_prefix(input.size() - state_.avail_in);
    output = output.last(state_.avail_out);
    return status == LZMA_STREAM_END;
  }

  lzma_stream state_ = LZMA_STREAM_INIT;
};

class ZstdStream final : public Decompressor::Library {
  void reset() override { check(state_ && ZSTD_isError(ZSTD_initDStream(state_.get())) == 0); }

  bool step(std::string_view& input, std::span<std::uint8_t>& output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_.get(), &out, &in);
    check(ZSTD_isError(status) == 0);
    input.remove_prefix(in.pos);
    output = output.subspan(out.pos);
    return status == 0;
  }

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> state_{ZSTD_createDStream(), ZSTD_freeDStream};
};

}  // namespace

Decompressor::Decompressor(Scheme scheme) {
  switch (scheme) {
    case Scheme::zlib: library_ = std::make_unique<ZlibStream>(); break;
    case Scheme::xz: library_ = std::make_unique<XzStream>(); break;
    case Scheme::zstd: library_ = std::make_unique<ZstdStream>(); break;
  }
}

Decompressor::~Decompressor() = default;

void Decompressor::start(Refill refill) {
  library_->reset();
  refill_ = std::move(refill);
  input_ = refill_();
  has_ended_ = false;
}

std::size_t Decompressor::read_up_to(std::span<std::uint8_t> target) {
  std::span<std::uint8_t> room = target;
  while (!room.empty() && !has_ended_) {
    const std::size_t before = room.size();
    has_ended_ = library_->step(input_, room);
    if (!has_ended_ && room.size() == before && input_.empty() && (input_ = refill_()).empty())
      throw_damaged("its compressed data ends too soon");
  }
  return target.size() - room.size();
}

void Decompressor::read(std::span<std::uint8_t> target) {
  if (read_up_to(target) < target.size()) throw_damaged("its pixels end too soon");
}

void Decompressor::finish(std::uint64_t surplus) {
  std::uint8_t dropped[16 << 10];
  for (std::uint64_t count = 0; !has_ended_;) {
    if ((count += read_up_to(dropped)) > surplus) throw_damaged("it has too many pixels");
  }
}

}  // namespace imgfilt
