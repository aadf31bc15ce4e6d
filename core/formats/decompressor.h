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
  /// Returns the next compressed bytes, which stay valid until the next call, or an empty view at the end.
  using Refill = std::function<std::string_view()>;
  class Library;

  explicit Decompressor(Scheme scheme);
  ~Decompressor();

  /// Begins a stream, and reuses the working memory of the previous stream.
  void start(Refill refill);
  /// Returns the number of bytes read, which is less than the target's size only at the end of the stream.
  std::size_t read_up_to(std::span<std::uint8_t> target);
  void read(std::span<std::uint8_t> target);
  /// Reads on to the checksum, and throws if more than `surplus` unwanted bytes come before it.
  void finish(std::uint64_t surplus);

 private:
  std::unique_ptr<Library> library_;
  Refill refill_;
  std::string_view input_;
  bool has_ended_ = false;
};

}  // namespace imgfilt
