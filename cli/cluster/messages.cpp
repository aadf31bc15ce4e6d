#include "cli/cluster/messages.h"

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

// Each lists a structure's members once, for both directions.
auto members(Setup& it) { return std::tie(it.version, it.fingerprint, it.kernel_files); }
auto members(Ready& it) { return std::tie(it.threads, it.error); }
auto members(Piece& it) { return std::tie(it.index, it.bytes); }
auto members(SideTexts& it) { return std::tie(it.world, it.projection, it.aux_xml); }
auto members(SideFiles& it) { return std::tie(it.texts, it.mask_path, it.has_overviews); }
auto members(Assignment& it) {
  return std::tie(it.index, it.action, it.files, it.statistics, it.job, it.side_files,
                  it.output_takes_side_files);
}
auto members(Result& it) { return std::tie(it.index, it.outcome, it.side_texts, it.input, it.sealed_output); }
auto members(Statistic& it) { return it.members(); }
auto members(Job& it) { return std::tie(it.input, it.output, it.error); }
auto members(Outcome& it) {
  return std::tie(it.status, it.error, it.warnings, it.seconds, it.found.stages, it.found.statistic);
}

/// `copy(address, size)` moves the bytes one way or the other.
template <class Value, class Copy>
void transfer(Value& value, const Copy& copy) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    copy(&value, sizeof value);
  } else if constexpr (requires { value.resize(0); }) {
    std::size_t size = value.size();
    copy(&size, sizeof size);
    value.resize(size);
    if constexpr (std::is_same_v<Value, std::string>) {
      copy(value.data(), size);
    } else {
      for (auto& item : value) transfer(item, copy);
    }
  } else {
    std::apply([&](auto&... member) { (transfer(member, copy), ...); }, members(value));
  }
}

template <std::size_t kKind = 0>
Message blank_message(std::size_t kind) {
  if constexpr (kKind == std::variant_size_v<Message>) {
    throw std::logic_error("a rank sent a message of an unknown kind");
  } else {
    return kind == kKind ? Message(std::in_place_index<kKind>) : blank_message<kKind + 1>(kind);
  }
}

}  // namespace

// A Piece is its bytes, its index and a 1. Any other envelope ends in a 0.
void pack(Message message, std::string& envelope) {
  if (auto* piece = std::get_if<Piece>(&message)) {
    envelope = std::move(piece->bytes.append(little_bytes(piece->index, 8)).append(1, 1));
    return;
  }
  if (!envelope.empty()) envelope.pop_back();
  envelope += little_bytes(message.index(), 1);
  const auto append = [&](const void* source, std::size_t size) { envelope += as_text(source, size); };
  std::visit([&](auto& content) { transfer(content, append); }, message);
  envelope.push_back(0);
}

std::vector<Message> unpack(std::string envelope) {
  std::vector<Message> messages;
  if (envelope.back() == 1) {
    std::uint64_t index = 0;
    std::memcpy(&index, &envelope[envelope.size() - kPieceTrailerBytes], sizeof index);
    envelope.resize(envelope.size() - kPieceTrailerBytes);
    messages.emplace_back(Piece{index, std::move(envelope)});
    return messages;
  }
  std::string_view bytes(envelope.data(), envelope.size() - 1);
  const auto take = [&](void* target, std::size_t size) {
    if (size > bytes.size()) throw std::logic_error("a rank sent a message that is too short");
    std::memcpy(target, bytes.data(), size);
    bytes.remove_prefix(size);
  };
  while (!bytes.empty()) {
    std::uint8_t kind = 0;
    take(&kind, 1);
    std::visit([&](auto& content) { transfer(content, take); }, messages.emplace_back(blank_message(kind)));
  }
  return messages;
}

}  // namespace imgfilt
