#include "cli/cluster/messages.h"

#include "core/base/serial.h"
#include "core/formats/bytes.h"

namespace imgfilt {

// Each lists a structure's members once, for both directions.
static auto members(Setup& it) { return std::tie(it.version, it.fingerprint, it.kernel_files); }
static auto members(Ready& it) { return std::tie(it.threads, it.error); }
static auto members(Piece& it) { return std::tie(it.index, it.bytes); }
static auto members(SideTexts& it) { return std::tie(it.world, it.projection, it.aux_xml); }
static auto members(SideFiles& it) { return std::tie(it.texts, it.mask_path, it.has_overviews); }
static auto members(Assignment& it) {
  return std::tie(it.index, it.action, it.files, it.statistics, it.job, it.side_files,
                  it.output_takes_side_files, it.is_divided);
}
static auto members(Share& it) { return std::tie(it.bytes, it.error); }
static auto members(Result& it) {
  return std::tie(it.index, it.outcome, it.side_texts, it.input, it.sealed_output);
}
static auto members(Job& it) { return std::tie(it.input, it.output, it.error); }
static auto members(Outcome& it) {
  return std::tie(it.status, it.error, it.warnings, it.seconds, it.found.stages, it.found.statistic,
                  it.found.summary, it.found.objects);
}

namespace {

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
  std::visit([&](auto& content) { append_bytes(content, envelope); }, message);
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
  while (!bytes.empty()) {
    std::uint8_t kind = 0;
    take_bytes(kind, bytes);
    std::visit([&](auto& content) { take_bytes(content, bytes); },
               messages.emplace_back(blank_message(kind)));
  }
  return messages;
}

}  // namespace imgfilt
