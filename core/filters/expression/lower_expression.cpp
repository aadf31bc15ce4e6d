// Filters, neighbours and statistics need their operands as images. All the arithmetic between two such
// images becomes one Expression node.

#include <bit>
#include <set>

#include "core/filters/expression/assembler.h"
#include "core/filters/expression/expression.h"

namespace imgfilt {
namespace {

class FormulaLowering {
 public:
  FormulaLowering(GraphBuilder& builder, const Formula& formula, bool keeps_alpha,
                  std::function<Value(int)> image)
      : builder_(builder),
        formula_(formula),
        named_image_(std::move(image)),
        source_(builder.result()),
        shape_(builder.shape()),
        keeps_alpha_(keeps_alpha && shape_.format.has_alpha()),
        hides_color_(keeps_alpha_ && !builder.meaning().is_premultiplied &&
                     builder.hides_transparent_color()),
        states_(formula.terms.size()) {}

  Value lower(SampleType output) {
    bool names_v = false;
    bool names_channel = false;
    for (const Id id : terms_under(formula_.results, false)) {
      visit(id);
      names_v = names_v || (term(id).kind == Term::Kind::image && term(id).is_input());
      names_channel = names_channel || term(id).kind == Term::Kind::channel;
    }
    is_anchored_ = !names_v && !names_channel;
    if (formula_.results.size() > 1) return join_channels(output);
    const Id result = formula_.results[0];
    const bool is_single = !states_[result].per_channel && (names_v ? has_made_gray_ : names_channel);
    const bool has_alpha = keeps_alpha_ && (!is_single || names_v);
    const Color color = !is_single ? shape_.format.color : has_alpha ? Color::gray_alpha : Color::gray;
    // A filter's image is handed on as it is, so that `f32(v)` is not rounded to black and white.
    if (const std::optional<Value> image = states_[result].image;
        image && states_[result].stored && !is_anchored_) {
      if (term(result).kind == Term::Kind::filter && builder_.format_of(*image).type != output) return *image;
      if (builder_.format_of(*image) == PixelFormat{output, color} && (!has_alpha || *image == source_))
        return *image;
    }
    return compute(result, {output, color});
  }

 private:
  using Id = std::size_t;

  struct State {
    std::optional<Value> image;        // that holds the term; for a neighbour or a statistic, see its operand
    std::optional<SampleType> stored;  // its type, if it is an image's samples and not a computed value
    std::optional<double> white;       // of the images that it is made from
    bool per_channel = false;          // if false, one value serves every channel
    bool reads_color = false;          // it depends on the input's colour, which alpha may hide
    /// A small mean that is computed with the arithmetic around it has the cells of its window but for the
    /// centre, and the one or two terms whose product it averages.
    std::vector<Offset> neighbours;
    std::vector<Id> factors;
  };

  const Term& term(Id id) const { return formula_.terms[id]; }
  /// The number of channels of an image that the expression computes.
  int colors_of(PixelFormat format) const {
    return !keeps_alpha_ && format.color == shape_.format.color ? format.channels() : format.color_channels();
  }

  double white_level() const {
    const Meaning& input = builder_.input_meaning();
    return builder_.settings().frame.is_for_viewing && input.white ? *input.white
                                                                   : input.white_level(shape_.format.type);
  }

  /// The roots and all terms that they depend on, in order. With `stops_at_images`, the search does not look
  /// into terms that are held as images.
  std::vector<Id> terms_under(const std::vector<Id>& roots, bool stops_at_images) const {
    std::set<Id> found(roots.begin(), roots.end());
    for (auto id = found.rbegin(); id != found.rend(); ++id) {
      const bool is_computed = term(*id).kind == Term::Kind::step && !states_[*id].image;
      if (is_computed || !stops_at_images) found.insert(term(*id).operands.begin(), term(*id).operands.end());
    }
    return {found.begin(), found.end()};
  }

  void hold(Id id, Value image) {
    const PixelFormat format = builder_.format_of(image);
    states_[id] = {image, format.type, white_of(format.type),
                   colors_of(format) > 1 || format.color == shape_.format.color};
  }

  int channel_of(const Term& channel) const {
    const PixelFormat format = shape_.format;
    const bool is_numbered = channel.name[0] == 'c';
    if (is_numbered                     ? channel.index < format.channels()
        : channel.index == Term::kAlpha ? format.has_alpha()
                                        : format.color.model == Color::Model::rgb)
      return channel.index == Term::kAlpha ? format.channels() - 1 : channel.index;
    throw RunError("the expression reads channel {}, and this image is {}, with {}", channel.name,
                   name_of(format.color),
                   format.channels() == 1 ? "only c0" : fmt::format("c0 to c{}", format.channels() - 1));
  }

  void visit(Id id) {
    using enum Term::Kind;
    const Term& own = term(id);
    State& state = states_[id];
    switch (own.kind) {
      case white:
      case width:
      case height: break;
      case image: hold(id, own.index == 0 ? source_ : named_image_(own.index)); break;
      case channel: state = {.stored = shape_.format.type, .white = white_of(shape_.format.type)}; break;
      case filter: apply_filter(id); break;
      case statistic:
        hold_shared_terms(id);
        marked_image_of(own.operands[0]);
        break;
      case neighbour:
        if (term(own.operands[0]).kind != channel) image_of(own.operands[0]);
        state = states_[own.operands[0]];
        state.image.reset();
        break;
      case step:
        for (const Id operand : own.operands) {
          const std::optional<double> white = states_[operand].white;
          if (white)
            state.white = state.white.value_or(*white) == *white ? *white : white_of(shape_.format.type);
          state.per_channel = state.per_channel || states_[operand].per_channel;
        }
    }
    state.reads_color = own.kind == image ? own.index == 0
                        : own.kind == channel
                            ? hides_color_ && channel_of(own) < shape_.format.color_channels()
                            : own.kind != statistic && std::ranges::any_of(own.operands, [&](Id one) {
                                return states_[one].reads_color;
                              });
  }

  Value image_of(Id id) {
    State& state = states_[id];
    // A filter or a statistic needs alpha beside one channel too, to leave out its hidden colour.
    const Color single = hides_color_ && state.reads_color ? Color::gray_alpha : Color::gray;
    if (!state.image)
      state.image = compute(
          id, {state.stored.value_or(SampleType::f32), state.per_channel ? shape_.format.color : single});
    return *state.image;
  }

  /// In a chain of statistics, each operand would repeat all the arithmetic of those before it. So once that
  /// is long, the parts that later terms read become images.
  void hold_shared_terms(Id statistic) {
    constexpr std::size_t kManyTerms = 32;
    const std::vector<Id> terms = terms_under(term(statistic).operands, true);
    if (terms.size() <= kManyTerms) return;
    std::set<Id> read_later;
    for (const Term& later : std::span(formula_.terms).subspan(statistic + 1))
      read_later.insert(later.operands.begin(), later.operands.end());
    for (const Id id : terms) {
      if (term(id).kind == Term::Kind::step && !term(id).operands.empty() && read_later.contains(id))
        image_of(id);
    }
  }

  /// Filters and statistics recognise voids by the nodata value, so their operand must have its voids marked.
  Value marked_image_of(Id id) {
    builder_.resume_from(image_of(id));
    return *(states_[id].image = builder_.mark_voids(states_[id].stored.has_value()));
  }

  void apply_filter(Id id) {
    const Filter& filter = formula_.filters.begin()[term(id).index];
    builder_.resume_from(marked_image_of(term(id).operands[0]));
    const State& operand = states_[term(id).operands[0]];
    // A filter takes 1 for the white of floats, but a computed value is in the units of its images.
    const double white = operand.white.value_or(white_of(shape_.format.type));
    const bool ignores_white = filter.effect.has(kFindsObjects) ||
                               (filter.effect.has(kHomogeneous) &&
                                filter.own_range.value_or(builder_.settings().range) <= RangeMode::abs);
    const bool rescales =
        !operand.stored && white != 1 && !ignores_white && !builder_.input_meaning().full_scale;
    if (rescales)
      add_expression(builder_, fmt::format("v / {}", white), SampleType::f32), builder_.mark_voids(false);
    const Value input = builder_.result();
    const auto needs_tables = [&] {
      return builder_.meaning().color_space.transfer == ColorSpace::Transfer::other;
    };
    const bool needed_tables = needs_tables();
    builder_.add_inner_filter(filter, rescales ? white : 1);
    builder_.follow_color_space(input);
    if (needed_tables && !needs_tables())
      throw RunError(
          "the expression needs colours that its samples do not give directly; put to-srgb before it");
    const bool stays_computed =
        !operand.stored && builder_.type() == SampleType::f32 && !filter.effect.has(kSetsWhite);
    if (rescales && stays_computed) add_expression(builder_, fmt::format("v * {}", white), SampleType::f32);
    hold(id, builder_.result());
    State& state = states_[id];
    has_made_gray_ = has_made_gray_ || (operand.per_channel && !state.per_channel);
    state.per_channel = state.per_channel && operand.per_channel;
    if (stays_computed) std::tie(state.stored, state.white) = std::tuple(std::nullopt, white);
    if (stays_computed) fuse_small_mean(id, input);
  }

  /// If a filter came to a mean of 3, 5 or 9 floats, this makes it arithmetic. For those counts, equal
  /// neighbours add up exactly in pairs, so a flat area can be told, and stays exactly flat.
  void fuse_small_mean(Id id, Value input) {
    if (builder_.result() == input || builder_.settings().frame.nodata || shape_.format.has_alpha()) return;
    const Node& node = builder_.node_of(builder_.result());
    const auto* mean = std::get_if<Convolve>(&node.operation);
    if (mean == nullptr || node.inputs[0] != input || node.border != builder_.settings().border) return;
    std::vector<Offset> cells = mean->nonzero_cells().cells();
    const auto count = std::ssize(cells);
    if ((count != 3 && count != 5 && count != 9) || std::ranges::count(mean->weights, 1) != count ||
        mean->scaling.divisor != static_cast<double>(count) || mean->scaling.offset != 0 ||
        mean->scaling.magnitude ||
        std::erase_if(cells, [](Offset cell) { return cell.dx == 0 && cell.dy == 0; }) == 0)
      return;
    // A product is cheaper to compute again for each cell than to hold as an image.
    const Id operand = term(id).operands[0];
    const bool is_product =
        term(operand).kind == Term::Kind::step && term(operand).code == Opcode::multiply &&
        std::ranges::all_of(term(operand).operands, [&](Id factor) {
          return states_[factor].white && states_[factor].per_channel == states_[operand].per_channel;
        });
    State& state = states_[id];
    state.image.reset();
    state.neighbours = std::move(cells);
    state.factors = is_product ? term(operand).operands : std::vector{operand};
    for (const Id factor : state.factors) image_of(factor);
  }

  int assemble_mean(Assembler& code, const State& mean, int channel) {
    const auto cell_at = [&](Offset cell) {
      const auto factor = [&](Id id) { return assemble_leaf(code, id, channel, cell.dx, cell.dy); };
      const int first = factor(mean.factors.front());
      return mean.factors.size() == 1 ? first
                                      : code.step(Opcode::multiply, {first, factor(mean.factors.back())});
    };
    std::vector<int> sums;
    for (unsigned count = 0; const Offset cell : mean.neighbours) {
      int sum = cell_at(cell);
      for (int pairs = std::countr_zero(++count); pairs > 0; --pairs, sums.pop_back())
        sum = code.step(Opcode::add, {sums.back(), sum});
      sums.push_back(sum);
    }
    const int centre = cell_at({});
    const auto count = static_cast<float>(mean.neighbours.size());
    const int is_flat =
        code.step(Opcode::equal, {sums[0], code.step(Opcode::multiply, {centre, code.number(count)})});
    const int all = code.step(Opcode::add, {sums[0], centre});
    return code.step(Opcode::select,
                     {is_flat, centre, code.step(Opcode::divide, {all, code.number(count + 1)})});
  }

  /// Returns the instruction that computes a term in one channel, which may be `Instruction::kOwnChannel`.
  int assemble(Assembler& code, Id root, int channel) {
    std::map<Id, int> places;
    // Leaves are written where they are first used, so that they do not hold a register for long.
    const auto place_of = [&](Id id) {
      return places.contains(id) ? places[id] : assemble_leaf(code, id, channel);
    };
    for (const Id id : terms_under({root}, true)) {
      if (term(id).kind != Term::Kind::step || term(id).operands.empty() || states_[id].image) continue;
      std::array<int, 3> operands{};
      for (auto place = operands.begin(); const Id operand : term(id).operands) *place++ = place_of(operand);
      places[id] = code.step(term(id).code, operands);
    }
    return place_of(root);
  }

  int assemble_leaf(Assembler& code, Id id, int channel, int dx = 0, int dy = 0, int dz = 0) {
    const Term& own = term(id);
    if (const std::optional<Value> image = states_[id].image) {
      const bool serves_all =
          channel != Instruction::kOwnChannel && colors_of(builder_.format_of(*image)) == 1;
      return code.load(builder_.slice_of(*image, dz), serves_all ? 0 : channel, dx, dy);
    }
    switch (own.kind) {
      case Term::Kind::white: return code.number(static_cast<float>(white_level()));
      case Term::Kind::width: return code.number(static_cast<float>(shape_.width));
      case Term::Kind::height: return code.number(static_cast<float>(shape_.height));
      case Term::Kind::channel: {
        const int read = channel_of(own);
        return code.load(builder_.slice_of(source_, dz), shape_.format.channels() == 1 ? channel : read, dx,
                         dy);
      }
      case Term::Kind::filter: return assemble_mean(code, states_[id], channel);
      case Term::Kind::neighbour: return assemble_neighbour(code, own, channel);
      case Term::Kind::statistic:
        return code.statistic(static_cast<PendingStatistic::Kind>(own.index),
                              states_[own.operands[0]].image.value());
      default: return own.code == Opcode::number ? code.number(own.number) : code.step(own.code);
    }
  }

  /// The pixel itself stands in for a neighbour that is transparent, as in `sharpen`.
  int assemble_neighbour(Assembler& code, const Term& own, int channel) {
    const Id operand = own.operands[0];
    const int neighbour = assemble_leaf(code, operand, channel, own.dx, own.dy, own.dz);
    const std::optional<Value> mask =
        hides_color_ && states_[operand].reads_color ? builder_.transparent_pixels() : std::nullopt;
    if (!mask) return neighbour;
    // All channels of the mask are alike, so it is read in channel 0 or in the sample's own.
    const int is_hidden = code.load(builder_.slice_of(*mask, own.dz), std::min(channel, 0), own.dx, own.dy);
    return code.step(Opcode::select, {is_hidden, assemble_leaf(code, operand, channel), neighbour});
  }

  /// Whether the term can be computed along a row of interleaved samples, with no regard to their channels.
  bool is_blind_to_channels(Id root, int channels) const {
    return std::ranges::all_of(terms_under({root}, true), [&](Id id) {
      if (term(id).kind == Term::Kind::neighbour && !states_[id].image) id = term(id).operands[0];
      if (term(id).kind == Term::Kind::filter && !states_[id].image)
        return std::ranges::all_of(states_[id].factors,
                                   [&](Id factor) { return is_blind_to_channels(factor, channels); });
      if (states_[id].image) return builder_.format_of(*states_[id].image).channels() == channels;
      if (term(id).kind == Term::Kind::channel) return channels == 1 && shape_.format.channels() == 1;
      return term(id).code != Opcode::x || channels == 1;
    });
  }

  /// Adds the nodes that compute a term as an image. Its alpha, if it has one, is the source's.
  Value compute(Id root, PixelFormat output) {
    Assembler code(builder_);
    const bool copies_alpha = keeps_alpha_ && output.has_alpha();
    const bool is_anchored = is_anchored_ && root == formula_.results[0];
    if (is_blind_to_channels(root, output.channels()) && (!copies_alpha || output == shape_.format)) {
      code.finish({assemble(code, root, Instruction::kOwnChannel)}, output, source_, is_anchored);
      return copies_alpha ? builder_.add(KeepAlpha{}, output, source_) : builder_.result();
    }
    std::vector<int> results;
    while (std::ssize(results) < output.channels() - (copies_alpha ? 1 : 0))
      results.push_back(assemble(code, root, static_cast<int>(results.size())));
    if (copies_alpha) results.push_back(code.load(source_, shape_.format.channels() - 1));
    return code.finish(results, output, source_, is_anchored);
  }

  Value join_channels(SampleType output) {
    const auto is_per_channel = [&](Id root) { return states_[root].per_channel; };
    if (std::ranges::any_of(formula_.results, is_per_channel) && colors_of(shape_.format) > 1) {
      throw RunError(
          "each part between the expression's commas makes one channel, so it must name channels, not all of "
          "this {} image",
          name_of(shape_.format.color));
    }
    Assembler code(builder_);
    std::vector<int> results;
    for (const Id root : formula_.results) results.push_back(assemble(code, root, 0));
    const auto count = static_cast<int>(results.size());
    const Color color = count == shape_.format.channels() ? shape_.format.color
                        : shape_.format.has_extra_band()  ? color_without_alpha(count)
                                                          : color_with_channels(count);
    return code.finish(results, {output, color}, source_, is_anchored_);
  }

  GraphBuilder& builder_;
  const Formula& formula_;
  std::function<Value(int)> named_image_;
  Value source_;
  Shape shape_;
  bool keeps_alpha_;
  bool hides_color_;            // the colour of transparent pixels must reach no other pixel
  bool is_anchored_ = false;    // the result reads nothing of the source, but must stay tied to it
  bool has_made_gray_ = false;  // a filter has turned several channels into one
  std::vector<State> states_;   // for each term
};

}  // namespace

Value add_formula(GraphBuilder& builder, const Formula& formula, bool keeps_alpha,
                  std::function<Value(int)> image, SampleType output) {
  builder.resume_from(FormulaLowering(builder, formula, keeps_alpha, std::move(image)).lower(output));
  return builder.result();
}

Value add_expression(GraphBuilder& builder, std::string_view text, SampleType output,
                     const std::vector<NamedValue>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), &NamedValue::name);
  const Formula formula = parse_formula(text, names);
  const auto image = [&](int index) { return values.begin()[index - 1].value; };
  return add_formula(builder, formula, false, image, output);
}

}  // namespace imgfilt
