#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace imgfilt {

/// Reads a compressed stream piece by piece. Its checksum comes last, so damage may pass unnoticed until
/// `finish` has returned. It throws a RunError for a stream that is damaged or cut short.
class Decompressor {
 public:
  enum class Scheme : std::uint8_t { zlib, xz, zstd };
  /// Gives the next compressed bytes, which stay valid until its next call, or none at the end.
  using Refill = std::function<std::string_view()>;
  class Library;

  explicit Decompressor(Scheme scheme);
  ~Decompressor();

  /// Begins a stream. The working memory of an earlier one is used again.
  void start(Refill refill);
  /// Fewer bytes only where the stream ends.
  std::size_t read_up_to(std::span<std::uint8_t> target);
  void read(std::span<std::uint8_t> target);
  /// Reads on to the checksum, past no more than `surplus` bytes that are not wanted.
  void finish(std::uint64_t surplus);

 private:
  std::unique_ptr<Library> library_;
  Refill refill_;
  std::string_view input_;
  bool has_ended_ = false;
};

}  // namespace imgfilt
