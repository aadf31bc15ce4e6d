#include "backends/tbb/merge_plan.h"

#include <map>

namespace imgfilt::cpu {
namespace {

/// Says which sorted lists are made from which.
class MergeTree {
 public:
  /// The sorted samples of a part of the window. Only those in `kept` can still have the rank.
  struct List {
    int samples = 0;
    Span kept;
    int a = -1;  // the two lists that are merged, or none for a piece of an input row
    int b = -1;
    int row = 0;  // of the input for such a piece, and of the output for a whole window
    int column = 0;
    int last_reader = 0;
  };

  explicit MergeTree(const Rank& op)
      : width_(2 * op.halo().x + 1),
        height_(2 * op.halo().y + 1),
        rank_(op.rank),
        tile_(static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(3 * height_ / 4, 32))))) {
    for (int top = 0; top < MergePlan::kRows; top += tile_)
      add_windows({top, top + tile_}, rows({top + tile_ - 1, top + height_}));
  }

  bool is_window(const List& list) const { return list.samples == width_ * height_; }

  std::vector<List> lists;

 private:
  int add(List list) {
    const int unseen = width_ * height_ - list.samples;
    list.kept = Span{rank_ - unseen, rank_ + 1}.within({0, list.samples});
    lists.push_back(list);
    return static_cast<int>(lists.size()) - 1;
  }

  int merge(int a, int b) {
    const auto all = lists.begin();
    all[a].last_reader = all[b].last_reader = static_cast<int>(lists.size());
    return add({.samples = all[a].samples + all[b].samples, .a = a, .b = b});
  }

  int sort(int row, Span columns) {
    if (columns.size() <= MergePlan::kLongestSort)
      return add({.samples = columns.size(), .row = row, .column = columns.begin});
    const int middle = (columns.begin + columns.end) / 2;
    const int left = sort(row, {columns.begin, middle});
    return merge(left, sort(row, {middle, columns.end}));
  }

  /// Rows are cut where the tiles of windows are, so that the parts are asked for again.
  int rows(Span span) {
    if (const auto known = known_.find({span.begin, span.end}); known != known_.end()) return known->second;
    if (span.size() == 1) return known_[{span.begin, span.end}] = sort(span.begin, {0, width_});
    int cut = span.begin;
    for (int unit = tile_; cut <= span.begin || cut >= span.end; unit /= 2)
      cut = ((span.begin + span.end) / 2 + 1 + unit / 2) / unit * unit - 1;
    const int upper = rows({span.begin, cut});
    return known_[{span.begin, span.end}] = merge(upper, rows({cut, span.end}));
  }

  /// `shared` is the list of the rows that all of these windows hold.
  void add_windows(Span tops, int shared) {
    if (tops.size() == 1) return void(lists.begin()[shared].row = tops.begin);
    const int half = tops.size() / 2;
    const int middle = tops.begin + half;
    add_windows({tops.begin, middle}, merge(shared, rows({middle - 1, tops.end - 1})));
    add_windows({middle, tops.end}, merge(shared, rows(Span{0, half}.moved(tops.begin + height_))));
  }

  int width_;
  int height_;
  int rank_;
  int tile_;  // the windows that share one list
  std::map<std::pair<int, int>, int> known_;
};

/// Gives each list its slots, and writes the steps that fill them.
class StepWriter {
 public:
  StepWriter(const MergeTree& tree, MergePlan& plan) : plan_(plan) {
    for (int index = 0; const MergeTree::List& list : tree.lists) {
      if (list.a < 0) {
        const int out = allocate(list.samples, list.last_reader);
        emit(Kind::sort, {list.row, list.samples}, {list.column, 0}, out);
        places_.push_back(out + list.kept.begin);
      } else {
        const Span a = tree.lists.begin()[list.a].kept;
        const Span b = tree.lists.begin()[list.b].kept;
        const Run left{places_.begin()[list.a], a.size()};
        const Run right{places_.begin()[list.b], b.size()};
        const Span wanted = list.kept.moved(-a.begin - b.begin).within({0, a.size() + b.size()});
        if (tree.is_window(list)) select(left, right, wanted.begin, list.row);
        places_.push_back(tree.is_window(list) ? 0 : merge(left, right, wanted, list.last_reader));
      }
      std::erase_if(taken_, [&](const Allocation& each) { return each.last_reader <= index; });
      ++index;
    }
  }

 private:
  using Kind = MergeStep::Kind;

  struct Run {
    int slot;
    int count;
  };

  struct Allocation {
    Span slots;
    int last_reader;
  };

  static int floor_to(int value, int power_of_two) { return value & -power_of_two; }

  /// The first gap that is long enough, which keeps the slots in use close together.
  int allocate(int count, int last_reader) {
    int first = 0;
    auto next = taken_.begin();
    for (; next != taken_.end() && next->slots.begin < first + count; ++next) first = next->slots.end;
    taken_.insert(next, {{first, first + count}, last_reader});
    plan_.slots = std::max(plan_.slots, first + count);
    return first;
  }

  void emit(Kind kind, Run a, Run b, int out, int stride = 0, int count = 0) {
    const auto narrow = [](int value) { return static_cast<std::int16_t>(value); };
    plan_.steps.push_back({kind, static_cast<std::uint8_t>(a.count), static_cast<std::uint8_t>(b.count),
                           narrow(a.slot), narrow(b.slot), narrow(out), narrow(stride), narrow(count)});
  }

  /// The item with `rank` is the least of the greatest items of all ways to take `rank + 1` from the fronts.
  void select(Run a, Run b, int rank, int row) {
    const Span from_a{std::max(0, rank - b.count), std::min(a.count, rank)};
    emit(Kind::select, {a.slot + from_a.begin, rank < a.count},
         {b.slot + rank - 1 - from_a.begin, rank < b.count}, row, 0, from_a.size());
    plan_.ends.push_back(plan_.steps.size());
  }

  /// Places count from where `a` ends and `b` begins. Batcher's merge then exchanges each place that has the
  /// bit d with the one d further on, for each power of two d from the greatest down. The long distances stay
  /// within every `stride`th place, and so are short merges. Returns the slot of the first wanted item.
  int merge(Run a, Run b, Span wanted, int last_reader) {
    const Span all{-a.count, b.count};
    wanted = wanted.moved(all.begin);
    int stride = 1;
    while (std::max(a.count, b.count) > stride * MergePlan::kLongestList) stride *= 2;
    // A group's first exchanges reach half a group back, and its results depend on those of the group before.
    const int group = std::min(stride, MergePlan::kWidestFinish);
    const int first = floor_to(std::max(wanted.begin - group + 1, all.begin - group / 2), group);
    const int groups = std::max(divide_up(wanted.end - 1 - first, group), 1);
    const Span read = Span{0, groups * group}.moved(first + group / 2);
    const Span room = all.hull({first, read.end});
    const int origin = allocate(room.size(), last_reader) - room.begin;

    for (int column = 0; column < stride; ++column) {
      const int in_a = (a.count + column) / stride;
      Run own_a{a.slot + a.count + column - in_a * stride, in_a};
      Run own_b{b.slot + column, (b.count - column + stride - 1) / stride};
      if (own_a.count < own_b.count) std::swap(own_a, own_b);
      if (own_a.count == 0) continue;
      MergeStep& last = plan_.steps.back();
      const int out = origin + column - in_a * stride;
      if (column > 0 && last.kind == Kind::merge && last.a_count == own_a.count &&
          last.b_count == own_b.count && last.a + last.count == own_a.slot &&
          last.b + last.count == own_b.slot && last.out + last.count == out)
        ++last.count;
      else
        emit(Kind::merge, own_a, own_b, out, stride, 1);
    }
    for (int distance = stride / 2; distance >= group; distance /= 2) {
      const Span lower = Span{wanted.begin - 2 * distance + 1, wanted.end + distance - 1}.within(
          {all.begin, all.end - distance});
      for (int place = floor_to(lower.begin, 2 * distance) + distance; place < lower.end;
           place += 2 * distance) {
        const Span run = lower.within({place, place + distance});
        emit(Kind::exchange, {}, {}, origin + run.begin, distance, run.size());
      }
    }
    if (group > 1) {
      emit(Kind::finish, {origin + all.begin, std::max(all.begin - read.begin, 0)},
           {origin + all.end, std::max(read.end - all.end, 0)}, origin + first, group, groups);
    }
    return origin + wanted.begin;
  }

  MergePlan& plan_;
  std::vector<int> places_;        // for each list, the slot of its first kept item
  std::vector<Allocation> taken_;  // in the order of their slots
};

}  // namespace

MergePlan::MergePlan(const Rank& op) { const StepWriter writer(MergeTree(op), *this); }

std::size_t MergePlan::bytes_for(const Window& window) {
  constexpr std::size_t kBytesPerCell = 1536;
  return kBytesPerCell * static_cast<std::size_t>(window.area()) + (std::size_t{96} << 10);
}

}  // namespace imgfilt::cpu
