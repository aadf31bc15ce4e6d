#pragma once

#include <algorithm>
#include <cstdint>

// Branch-free programs of min and max that find the medians of several windows, one below the other.
// Each input row is sorted once. Rows that all windows hold are merged first, samples that can no longer be a
// median are dropped, and the windows are halved until one is left. Merges are Batcher's odd-even merge.
namespace imgfilt {

struct NetworkInstruction {
  enum class Code : std::uint8_t { load, min, max, store };

  Code code = Code::load;
  int target = 0;  // a slot; for a store, the output row
  int a = 0;       // a slot; for a load, the input row from 0
  int b = 0;       // a slot; for a load, the column from 0
};

class MedianNetwork {
 public:
  static constexpr int kMostInstructions = 3000;
  static constexpr int kMostSamples = 128;

  NetworkInstruction instructions[kMostInstructions] = {};
  int length = 0;
  int slots = 0;

  /// Builds the network for `rows` windows of `size` x `size`. `rows` is a power of two, and at most `size`.
  constexpr MedianNetwork(int size, int rows) : size_(size) {
    solve(0, rows - 1, {}, 0, 0, size * size / 2);
    drop_unused();
    assign_slots();
  }

 private:
  using Code = NetworkInstruction::Code;

  /// Values in rising order. Until slots are assigned, a value is named by the instruction that makes it.
  struct Sorted {
    int values[kMostSamples] = {};
    int count = 0;

    constexpr void push(int value) { values[count++] = value; }
    constexpr Sorted slice(int first, int last, int step) const {
      Sorted part;
      for (int i = first; i <= last; i += step) part.push(values[i]);
      return part;
    }
  };

  constexpr int emit(Code code, int a, int b) {
    instructions[length] = {code, length, a, b};
    return length++;
  }

  constexpr void push_in_order(Sorted& list, int a, int b) {
    list.push(emit(Code::min, a, b));
    list.push(emit(Code::max, a, b));
  }

  // Up to CUDA 12.2, nvcc forgets a caller's variables if a recursive call returns before it has declared its
  // own. So these functions do not return early from a scope that has variables.

  constexpr Sorted merge(const Sorted& a, const Sorted& b) {
    return a.count == 0 ? b : b.count == 0 ? a : merge_filled(a, b);
  }

  constexpr Sorted merge_filled(const Sorted& a, const Sorted& b) {
    Sorted all;
    if (a.count == 1 && b.count == 1) {
      push_in_order(all, a.values[0], b.values[0]);
    } else {
      const Sorted even = merge(a.slice(0, a.count - 1, 2), b.slice(0, b.count - 1, 2));
      const Sorted odd = merge(a.slice(1, a.count - 1, 2), b.slice(1, b.count - 1, 2));
      all.push(even.values[0]);
      for (int i = 0; i < odd.count || i + 1 < even.count; ++i) {
        if (i < odd.count && i + 1 < even.count) {
          push_in_order(all, odd.values[i], even.values[i + 1]);
        } else {
          all.push(i < odd.count ? odd.values[i] : even.values[i + 1]);
        }
      }
    }
    return all;
  }

  constexpr Sorted sort_columns(int row, int begin, int end) {
    if (end - begin > 1) {
      const Sorted left = sort_columns(row, begin, (begin + end) / 2);
      return merge(left, sort_columns(row, (begin + end) / 2, end));
    }
    return {{emit(Code::load, row, begin)}, 1};
  }

  constexpr Sorted sort_rows(int begin, int end) {
    if (end - begin > 1) {
      const int middle = begin + std::max(1, (end - begin) / 4 * 2);
      const Sorted upper = sort_rows(begin, middle);
      return merge(upper, sort_rows(middle, end));
    }
    if (end <= begin) return {};
    if (sorted_rows_[begin].count == 0) sorted_rows_[begin] = sort_columns(begin, 0, size_);
    return sorted_rows_[begin];
  }

  /// `candidates` is what is left of input rows [seen_begin, seen_end); the median has `rank` among them
  /// and the rows not yet seen.
  constexpr void solve(int first, int last, const Sorted& candidates, int seen_begin, int seen_end,
                       int rank) {
    const int begin = last;
    const int end = first + size_;
    const Sorted fresh = candidates.count == 0 ? sort_rows(begin, end)
                         : begin < seen_begin  ? sort_rows(begin, seen_begin)
                                               : sort_rows(seen_end, end);
    const Sorted merged = merge(candidates, fresh);
    const int dropped = std::max(0, rank - (last - first) * size_);
    const Sorted kept = merged.slice(dropped, std::min(rank, merged.count - 1), 1);
    if (first == last) {
      instructions[emit(Code::store, kept.values[0], kept.values[0])].target = first;
    } else {
      const int middle = (first + last) / 2;
      solve(first, middle, kept, begin, end, rank - dropped);
      solve(middle + 1, last, kept, begin, end, rank - dropped);
    }
  }

  constexpr void drop_unused() {
    for (int i = length - 1; i >= 0; --i) {
      const NetworkInstruction& instruction = instructions[i];
      if (instruction.code == Code::store) last_use_[i] = i;
      if (last_use_[i] == 0 || instruction.code == Code::load) continue;
      last_use_[instruction.a] = std::max(last_use_[instruction.a], i);
      last_use_[instruction.b] = std::max(last_use_[instruction.b], i);
    }
  }

  constexpr void assign_slots() {
    int slot_of[kMostInstructions] = {};
    int free_slots[kMostInstructions] = {};
    int free_count = 0;
    int kept = 0;
    for (int i = 0; i < length; ++i) {
      if (last_use_[i] == 0) continue;
      NetworkInstruction instruction = instructions[i];
      if (instruction.code != Code::load) {
        if (last_use_[instruction.a] == i) free_slots[free_count++] = slot_of[instruction.a];
        if (last_use_[instruction.b] == i && instruction.b != instruction.a)
          free_slots[free_count++] = slot_of[instruction.b];
        instruction.a = slot_of[instruction.a];
        instruction.b = slot_of[instruction.b];
      }
      if (instruction.code != Code::store)
        instruction.target = slot_of[i] = free_count > 0 ? free_slots[--free_count] : slots++;
      instructions[kept++] = instruction;
    }
    length = kept;
  }

  int size_;
  Sorted sorted_rows_[16] = {};
  int last_use_[kMostInstructions] = {};
};

template <int kSize, int kRows>
inline constexpr MedianNetwork kMedianNetwork{kSize, kRows};

}  // namespace imgfilt
