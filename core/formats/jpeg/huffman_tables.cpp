#include "core/formats/jpeg/huffman_tables.h"

namespace imgfilt {
namespace {

/// Calls `visit(symbol, code, length)` for each symbol, with the codes that annex C of ITU-T T.81 assigns.
template <class Visit>
void for_each_code(const JHUFF_TBL& table, const Visit& visit) {
  for (int length = 1, index = 0, code = 0; length < std::ssize(table.bits); ++length, code *= 2) {
    for (int count = 0; count < table.bits[length]; ++count) visit(table.huffval[index++], code++, length);
  }
}

}  // namespace

DecodingTable::DecodingTable(const JHUFF_TBL& table, bool is_dc) {
  for_each_code(table, [&](int symbol, int code, int length) {
    const int size = symbol % 16;
    const bool ends_block = size == 0 && symbol / 16 != 15;
    const int advance = is_dc ? 0 : ends_block ? kEndOfBlock : symbol / 16 + 1;
    for (const int is_positive : {0, 1}) {
      const int bias = (is_positive != 0 ? 0 : 1 - (1 << size)) - (code << size);
      const Entry entry{static_cast<std::uint8_t>(length + size), static_cast<std::uint8_t>(advance),
                        static_cast<std::uint16_t>(bias)};
      if (const int spare = kShortBits - length - 1; spare >= 0) {
        std::fill_n(&short_codes_[(2 * code + is_positive) << spare], 1 << spare, entry);
        long_start_ = static_cast<std::uint64_t>(code + 1) << (64 - length);
      } else {
        long_codes_.insert(long_codes_.end(), 1 << (kLongBits - length - 1), entry);
      }
    }
  });
  long_codes_.push_back({1, kInvalid});
}

EncodingTable::EncodingTable(const JHUFF_TBL& table) {
  for_each_code(table, [&](int symbol, int code, int length) {
    entries[symbol] = {static_cast<std::uint32_t>(code << symbol % 16),
                       static_cast<std::uint32_t>(length + symbol % 16)};
  });
}

}  // namespace imgfilt
