#include "core/formats/png/run_code.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/base/image.h"

namespace imgfilt {
namespace {

constexpr int kSymbols = 286;
constexpr int kEndOfBlock = 256;
constexpr int kGroupBits = 4;
constexpr int kGroupSize = 1 << kGroupBits;
constexpr int kGroups = 14;
/// The Huffman tree has one leaf for each group, and one for each other symbol.
constexpr int kLeaves = kSymbols - kGroups * (kGroupSize - 1);

constexpr bool is_grouped(int symbol) { return symbol >= kGroupSize && symbol < (kGroups + 1) * kGroupSize; }

constexpr int leaf_of(int symbol) {
  if (is_grouped(symbol)) return kGroupSize - 1 + symbol / kGroupSize;
  return symbol < kGroupSize ? symbol : symbol - (kSymbols - kLeaves);
}

/// Deflate writes a number from its least significant bit up.
constexpr CodeWord number_word(unsigned number, int length) {
  unsigned value = 0;
  for (int bit = 0; bit < length; ++bit) value = value << 1 | (~number >> bit & 1);
  return {static_cast<std::uint8_t>(value), static_cast<std::uint8_t>(length)};
}

struct RunSymbol {
  int symbol = 0;
  CodeWord rest;  // the extra bits, and then a 0, which is the word for a distance of 1
};

constexpr auto kRunSymbols = [] {
  std::array<RunSymbol, RunCounts::kLongestRun + 1> all{};
  for (unsigned above = 0; above + RunCounts::kShortestRun < RunCounts::kLongestRun; ++above) {
    const int extra = std::max(static_cast<int>(std::bit_width(above)) - 3, 0);
    all[above + RunCounts::kShortestRun] = {kEndOfBlock + 1 + 4 * extra + static_cast<int>(above >> extra),
                                            number_word(above % (1U << extra), extra + 1)};
  }
  all.back() = {kSymbols - 1, number_word(0, 1)};
  return all;
}();

using LeafWeights = std::array<std::uint64_t, kLeaves>;

/// Huffman's algorithm with two queues: the sorted leaves, and the joined nodes, which arise in order.
std::array<int, kLeaves> depths_for(const LeafWeights& leaves) {
  constexpr int kNodes = 2 * kLeaves - 1;
  LeafWeights sorted;
  for (int leaf = 0; leaf < kLeaves; ++leaf) sorted[leaf] = leaves[leaf] << 8 | static_cast<unsigned>(leaf);
  std::ranges::sort(sorted);
  std::array<std::uint64_t, kNodes> weights{};
  for (int node = 0; node < kLeaves; ++node) weights[node] = sorted[node] >> 8;
  std::array<int, kNodes> parents{};
  for (int leaf = 0, joined = kLeaves, node = kLeaves; node < kNodes; ++node) {
    for (int side = 0; side < 2; ++side) {
      const bool takes_leaf = leaf < kLeaves && (joined == node || weights[leaf] <= weights[joined]);
      const int child = takes_leaf ? leaf++ : joined++;
      weights[node] += weights[child];
      parents[child] = node;
    }
  }
  std::array<int, kNodes> levels{};
  for (int node = kNodes - 2; node >= 0; --node) levels[node] = levels[parents[node]] + 1;
  std::array<int, kLeaves> depths{};
  for (int node = 0; node < kLeaves; ++node) depths[sorted[node] & 255] = levels[node];
  return depths;
}

/// Gives each symbol its word. Fails if a word is too long, or if its complement does not fit a byte.
bool assign_words(const std::array<int, kLeaves>& depths, std::array<CodeWord, kSymbols>& words) {
  std::array<int, RunCode::kLongestWord + 1> nodes{};  // how many the tree has at each level
  for (int symbol = 0; symbol < kSymbols; ++symbol) {
    const int length = depths[leaf_of(symbol)] + (is_grouped(symbol) ? kGroupBits : 0);
    if (length > RunCode::kLongestWord) return false;
    words[symbol].length = static_cast<std::uint8_t>(length);
    ++nodes[length];
  }
  for (int length = RunCode::kLongestWord; length > 1; --length) nodes[length - 1] += nodes[length] / 2;
  if (std::ranges::max(nodes) > 256) return false;
  for (CodeWord& word : words) word.value = static_cast<std::uint8_t>(--nodes[word.length]);
  return true;
}

}  // namespace

RunCode::RunCode(const RunCounts& counts) {
  LeafWeights seen{};
  for (int byte = 0; byte < 256; ++byte) seen[leaf_of(byte)] += counts.literals[byte];
  for (int length = RunCounts::kShortestRun; length <= RunCounts::kLongestRun; ++length)
    seen[leaf_of(kRunSymbols[length].symbol)] += counts.runs[length];
  // The counts are scaled by 2^kLongestWord, so a symbol that weighs their total deserves the longest word.
  // Raising that least weight flattens the tree until it fits. The two groups next to zero get more of it,
  // which keeps them off the deepest level, where there would otherwise be too many words.
  for (std::uint64_t least = std::accumulate(seen.begin(), seen.end(), std::uint64_t{2}) * 3 / 2;;
       least += least / 2) {
    LeafWeights weights;
    for (int leaf = 0; leaf < kLeaves; ++leaf) {
      const int group = leaf - (kGroupSize - 1);
      const int share = group == 1 || group == kGroups ? 4 * kGroupSize
                        : group > 1 && group < kGroups ? kGroupSize
                                                       : 1;
      weights[leaf] = std::max(seen[leaf] << kLongestWord, least * share);
    }
    if (assign_words(depths_for(weights), words_)) break;
  }
  for (int length = RunCounts::kShortestRun; length <= RunCounts::kLongestRun; ++length) {
    const auto [symbol, rest] = kRunSymbols[length];
    runs_[length] = {{words_[symbol].value, rest.value}, {words_[symbol].length, rest.length}};
  }
}

std::uint64_t RunCode::bits_for(const RunCounts& counts) const {
  std::uint64_t bits = 0;
  for (int byte = 0; byte < 256; ++byte) bits += std::uint64_t{counts.literals[byte]} * words_[byte].length;
  for (int length = RunCounts::kShortestRun; length <= RunCounts::kLongestRun; ++length)
    bits += std::uint64_t{counts.runs[length]} * (runs_[length].lengths[0] + runs_[length].lengths[1]);
  return bits;
}

void RunCode::start_block(bool is_last, CodeWriter& writer) const {
  constexpr unsigned kDynamic = 2;
  constexpr int kRepeat = 16;  // repeats the last length 3 to 6 times
  constexpr int kOrder[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  writer.put(number_word(is_last ? 1 : 0, 1));
  writer.put(number_word(kDynamic, 2));
  writer.put(number_word(kSymbols - 257, 5));
  writer.put(number_word(1, 5));  // two distances, so that their code is complete
  writer.put(number_word(std::size(kOrder) - 4, 4));
  // The lengths are themselves coded, with four bits for each of the symbols from 1 to 16.
  for (const int symbol : kOrder) writer.put(number_word(symbol >= 1 && symbol <= kRepeat ? 4 : 0, 3));
  const auto put_symbol = [&](int symbol) { writer.put(kRepeat - symbol, 4); };
  for (int symbol = 0; symbol < kSymbols; symbol += is_grouped(symbol) ? kGroupSize : 1) {
    put_symbol(words_[symbol].length);
    for (int third = 0; third < 3 && is_grouped(symbol); ++third) {
      put_symbol(kRepeat);
      writer.put(number_word((kGroupSize - 1) / 3 - 3, 2));
    }
  }
  for (int distance = 0; distance < 2; ++distance) put_symbol(1);
}

void RunCode::end_block(bool is_last, CodeWriter& writer) const {
  writer.put(words_[kEndOfBlock]);
  if (is_last) return writer.fill_byte();
  // An empty stored block follows, because its length starts on a byte boundary.
  writer.put(number_word(0, 3));
  writer.fill_byte();
  for (const unsigned byte : {0, 0, 255, 255}) writer.put(number_word(byte, 8));
}

}  // namespace imgfilt
