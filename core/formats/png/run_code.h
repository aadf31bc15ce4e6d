#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// A deflate coder for the residuals of photographs, after the ideas of fpnge. Its only matches are runs of
// one byte, and one Huffman code, made from a sample, serves a whole block.
//
// Deflate's codes count upwards from the shortest, so the complement of any code is a small number, however
// long the code is. The coder therefore handles complements, which fit bytes, and writes them from the most
// significant bit down. One last pass inverts all the bits and reverses their order.
namespace imgfilt {

/// The complement of some bits of the stream, of which the first is the most significant.
struct CodeWord {
  std::uint8_t value = 0;
  std::uint8_t length = 0;
};

/// A run takes two words: one for its symbol, and one for its extra bits and its distance.
struct RunWords {
  std::uint8_t values[2];
  std::uint8_t lengths[2];
};

/// Fills a buffer from its end, as if it were one little-endian number. It stores 8 bytes at a time, so the
/// buffer needs that many spare bytes after `size`.
class CodeWriter {
 public:
  static constexpr unsigned kMostBits = 56;

  CodeWriter(std::uint8_t* buffer, std::size_t size) : buffer_(buffer), free_bits_(8 * size) {}

  void put(std::uint64_t value, std::uint64_t length) {
    bits_ = bits_ << length | value;
    free_bits_ -= length;
    const std::uint64_t word = bits_ << free_bits_ % 8;
    std::memcpy(buffer_ + free_bytes(), &word, sizeof word);
  }
  void put(CodeWord word) { put(word.value, word.length); }
  void fill_byte() { put((1U << free_bits_ % 8) - 1, free_bits_ % 8); }
  std::size_t free_bytes() const { return free_bits_ / 8; }

 private:
  std::uint8_t* buffer_;
  std::uint64_t free_bits_;
  std::uint64_t bits_ = 0;  // the last 64 that were put
};

/// How often each literal, and a run of each length, occurs.
struct RunCounts {
  static constexpr int kShortestRun = 3;
  static constexpr int kLongestRun = 258;

  std::array<std::uint32_t, 256> literals{};
  std::array<std::uint32_t, kLongestRun + 1> runs{};
};

/// A Huffman code that has a word for every literal and every run. So that tables of 16 entries can hold it,
/// the literals from 16 to 239 form groups of 16, whose words are consecutive and equally long.
class RunCode {
 public:
  static constexpr int kLongestWord = CodeWriter::kMostBits / 4;

  explicit RunCode(const RunCounts& counts);

  CodeWord literal(int byte) const { return words_[byte]; }
  const RunWords& run(int length) const { return runs_[length]; }
  std::uint64_t bits_for(const RunCounts& counts) const;

  void start_block(bool is_last, CodeWriter& writer) const;
  /// Ends on a byte boundary.
  void end_block(bool is_last, CodeWriter& writer) const;

 private:
  std::array<CodeWord, 286> words_;
  std::array<RunWords, RunCounts::kLongestRun + 1> runs_{};
};

RunCounts count_runs(std::string_view plain);

/// Appends a piece of a zlib stream, as `append_deflated` does.
void append_run_coded(std::string_view plain, const RunCode& code, bool is_last, std::string& stream);

}  // namespace imgfilt
