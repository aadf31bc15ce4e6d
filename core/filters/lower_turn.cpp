// The filters that turn, mirror and warp.

#include <numbers>

#include "core/base/error.h"
#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

/// Takes (x, y, 1) of a point of the result to a multiple of the same for the input. Points count from the
/// outer corner of the first pixel.
struct Homography {
  using Row = std::array<double, 3>;

  bool is_affine() const { return rows[2][0] == 0 && rows[2][1] == 0; }
  /// The affine map that it comes closest to around this point.
  Placement near(double x, double y) const {
    const auto at = [&](const Row& row) { return row[0] * x + row[1] * y + row[2]; };
    const double divisor = at(rows[2]);
    const auto slope = [&](std::size_t of, std::size_t along) {
      return (rows[of][along] - rows[2][along] * at(rows[of]) / divisor) / divisor;
    };
    return {{at(rows[0]) / divisor, at(rows[1]) / divisor},
            {slope(0, 0), slope(1, 0)},
            {slope(0, 1), slope(1, 1)},
            !is_affine()};
  }
  /// The map for a result that has so many times the columns and the rows.
  Homography enlarged(double across, double down) const {
    Homography map = *this;
    for (Row& row : map.rows) row = {row[0] / across, row[1] / down, row[2]};
    return map;
  }

  std::array<Row, 3> rows;
};

/// The map from the unit square, after Heckbert's "Fundamentals of Texture Mapping and Image Warping", 1989.
Homography onto(const Corners& corners) {
  const auto& [a, b, c, d] = corners;
  const auto excess = [&corners](std::size_t axis) {
    const double sum = corners[0][axis] - corners[1][axis] + corners[2][axis] - corners[3][axis];
    return std::fabs(sum) < 1e-6 ? 0 : sum;  // the corners of a parallelogram are typed in decimals
  };
  const double divisor = (b[0] - c[0]) * (d[1] - c[1]) - (d[0] - c[0]) * (b[1] - c[1]);
  const double g = (excess(0) * (d[1] - c[1]) - excess(1) * (d[0] - c[0])) / divisor;
  const double h = (excess(1) * (b[0] - c[0]) - excess(0) * (b[1] - c[1])) / divisor;
  return {{{{b[0] - a[0] + g * b[0], d[0] - a[0] + h * d[0], a[0]},
            {b[1] - a[1] + g * b[1], d[1] - a[1] + h * d[1], a[1]},
            {g, h, 1}}}};
}

/// How far apart neighbouring pixels of the result lie in the input. In perspective, the extremes are at the
/// corners.
struct Steps {
  Steps(const Homography& map, Size size) {
    for (const int x : {0, size.width}) {
      for (const int y : {0, size.height}) {
        const auto [origin, column, row, has_perspective] = map.near(x, y);
        const double width = std::hypot(column[0], column[1]);
        const double height = std::hypot(row[0], row[1]);
        const double squares = width * width + height * height;
        const double area = std::fabs(column[0] * row[1] - row[0] * column[1]);
        const double longest =
            std::sqrt((squares + std::sqrt(std::max(squares * squares - 4 * area * area, 0.0))) / 2);
        across = std::max(across, width), down = std::max(down, height),
        shortest = std::min(shortest, area / longest);
      }
    }
  }

  double across = 0;
  double down = 0;
  double shortest = HUGE_VAL;  // in any direction
};

/// Fits each tap's polynomial to the kernel, at as many fractions as it has coefficients. That is exact for
/// the linear and the cubic kernel. It always is at a fraction of 0, where the result must be the sample
/// itself.
void fit_polynomials(Warp::Sampler& sampler, ResizeKernel kernel) {
  const int taps = sampler.taps;
  const auto node_at = [&](int index) { return (1 - std::cos(std::numbers::pi * index / (taps - 1))) / 2; };
  std::array<std::array<double, Warp::kMostTaps>, Warp::kMostTaps> sums{};
  for (int index = 0; index < taps; ++index) {
    // Lagrange's polynomial, which is 1 at this fraction and 0 at the others.
    std::array<double, Warp::kMostTaps> basis{1};
    for (int other = 0; other < taps; ++other) {
      for (std::size_t power = basis.size(); other != index && power-- > 0;)
        basis[power] = ((power > 0 ? basis[power - 1] : 0) - node_at(other) * basis[power]) /
                       (node_at(index) - node_at(other));
    }
    const auto weight = [&](int tap) { return weight_at(kernel, tap - (taps >> 1) + 1 - node_at(index)); };
    double total = 0;
    for (int tap = 0; tap < taps; ++tap) total += weight(tap);
    for (int tap = 0; tap < taps; ++tap) {
      for (std::size_t power = 0; power < basis.size(); ++power)
        sums.begin()[tap][power] += basis[power] * weight(tap) / total;
    }
  }
  // Rounding drops the last bits of the sines, in which libraries may differ.
  for (int tap = 0; tap < taps; ++tap)
    std::ranges::transform(sums.begin()[tap], sampler.polynomials[tap],
                           [](double sum) { return static_cast<float>(std::round(sum * 0x1p20) / 0x1p20); });
}

Warp warp_for(GraphBuilder& builder, const Homography& map, Size size, ResizeKernel kernel) {
  const Steps steps(map, size);
  const PixelFormat format = builder.format();
  const std::optional<float> nodata = builder.nodata();
  Warp::Sampler sampler{
      .source = builder.shape().size(),
      .channels = format.channels(),
      .taps = kernel == ResizeKernel::nearest  ? 1
              : kernel == ResizeKernel::linear ? 2
              : kernel == ResizeKernel::cubic  ? 4
                                               : 6,
      // A pixel that lies wholly within the input must get none of the fill, however places are rounded.
      .sharpness = static_cast<float>(1.001 * std::max(1 / steps.shortest, 1.0)),
      .weighing = nodata                  ? Warp::Weighing::without_voids
                  : weighs_alpha(builder) ? Warp::Weighing::by_alpha
                                          : Warp::Weighing::plain,
      .has_alpha = format.has_alpha(),
      .nodata = nodata.value_or(0),
      .beside_nodata = beside_nodata(nodata.value_or(0), format.type)};
  if (sampler.taps > 1) fit_polynomials(sampler, kernel);
  // The operation counts from the centres of pixels, and in fractions of one.
  for (std::size_t axis = 0; axis < 3; ++axis) {
    double* const row = sampler.matrix[axis];
    for (std::size_t k = 0; k < 3; ++k)
      row[k] = axis == 2 ? map.rows[2][k] : Warp::kPixel * (map.rows[axis][k] - map.rows[2][k] / 2);
    row[2] += (row[0] + row[1]) / 2;
  }
  return {sampler, size, new_area_pixel(builder), std::max(steps.across, steps.down)};
}

void add_warp(GraphBuilder& builder, const Homography& map, Size size, WarpKernel chosen) {
  constexpr ResizeKernel kKernels[] = {ResizeKernel::cubic, ResizeKernel::linear, ResizeKernel::lanczos,
                                       ResizeKernel::nearest};
  Meaning& meaning = builder.meaning();
  // A mean of class numbers or of flags would be another class or flag.
  const ResizeKernel kernel =
      meaning.kind >= Meaning::Kind::classes ? ResizeKernel::nearest : kKernels[static_cast<int>(chosen)];
  if (kernel == ResizeKernel::nearest)
    meaning.fidelity = std::max(builder.input_meaning().fidelity, Fidelity::picked);
  meaning.placement = meaning.placement.of_part(map.near(0, 0));
  meaning.is_bilevel = builder.input_meaning().is_bilevel &&
                       (kernel == ResizeKernel::nearest || builder.settings().frame.meaning.is_bilevel);

  // Where the map shrinks, a warp would alias. So it makes a larger image, in which nothing is shrunk, and
  // that is resized.
  constexpr double kHarmlessStep = 1.05;
  constexpr double kMostWaste = 64;
  const Steps steps(map, size);
  const auto side = [&](int length, double step) {
    return step <= kHarmlessStep || kernel == ResizeKernel::nearest ? length : std::ceil(length * step);
  };
  const double width = side(size.width, steps.across);
  const double height = side(size.height, steps.down);
  if (width * height > kMostWaste * std::max({1e6, static_cast<double>(builder.shape().pixels()),
                                              1.0 * size.width * size.height}))
    throw RunError("the corners lie too far outside it, or in too strong a perspective");
  const Size larger = checked_size(width, height);
  builder.add(warp_for(builder, map.enlarged(width / size.width, height / size.height), larger, kernel),
              builder.type());
  builder.begin_step();
  add_resizing(builder, builder.change_full_size(size), kernel, weighs_alpha(builder));
  // A scan of one bit a pixel stays one.
  meaning.is_bilevel = meaning.is_bilevel && (kernel == ResizeKernel::nearest || !builder.nodata());
  if (meaning.is_bilevel && kernel != ResizeKernel::nearest)
    add_expression(builder, fmt::format("v * 2 > {0} ? {0} : 0", meaning.white_level(builder.type())),
                   builder.type());
}

/// A pixel's width over its height, if the file says that its pixels are not square.
double pixel_aspect(GraphBuilder& builder) {
  const double stated = builder.settings().frame.pixel_aspect;
  const std::optional<Placement::Pair> growth = builder.meaning().placement.growth_of({stated, 1});
  const double aspect = stated != 1 && growth ? stated * (*growth)[0] / (*growth)[1] : 1;
  return std::fabs(aspect - 1) < 0.01 ? 1 : aspect;
}

/// A video's chroma must end up with the subsampling and the siting that it had, which a turn may have
/// changed.
void restore_siting(GraphBuilder& builder, Orientation turn, Size full, Size stored, Size wanted) {
  const FrameFacts& frame = builder.settings().frame;
  for (const std::size_t axis : {0U, 1U}) {
    const std::size_t was = turn.transposes ? 1 - axis : axis;
    const int samples = was == 0 ? stored.width : stored.height;
    const int length = axis == 0 ? wanted.width : wanted.height;
    const double overhang =
        samples - (was == 0 ? full.width : full.height) / static_cast<double>(frame.subsampling[was]);
    const double siting = (was == 0 ? turn.reverses_columns : turn.reverses_rows)
                              ? 1 - overhang - frame.siting[was]
                              : frame.siting[was];
    const double scale = 1.0 * frame.subsampling[axis] / frame.subsampling[was];
    const double shift = (frame.siting[axis] - 0.5) * scale - siting + 0.5;
    if (scale != 1 || shift != 0)
      add_resample(builder, axis == 0 ? Axis::x : Axis::y, length, ResizeKernel::lanczos,
                   {scale, shift, true});
  }
}

void add_turn(GraphBuilder& builder, Orientation turn) {
  if (turn == Orientation()) return;
  const Shape stored = builder.shape();
  const Size full = builder.full_size();
  Placement part{
      {turn.reverses_columns ? 1.0 * stored.width : 0, turn.reverses_rows ? 1.0 * stored.height : 0},
      {turn.reverses_columns ? -1.0 : 1.0, 0},
      {0, turn.reverses_rows ? -1.0 : 1.0}};
  if (turn.transposes) std::swap(part.column, part.row);
  builder.meaning().placement = builder.meaning().placement.of_part(part);
  builder.add(Turn{turn, turn.turned(stored.size())}, builder.type());
  builder.begin_step();
  restore_siting(builder, turn, full, stored.size(), builder.change_full_size(turn.turned(full)));
  if (builder.type() != stored.format.type) add_expression(builder, "v", stored.format.type);
}

/// Turns the rows as they are stored, with the first at the top.
void add_rotation(GraphBuilder& builder, double degrees, TurnedSize fit, WarpKernel kernel) {
  const bool is_quarters = std::fmod(degrees, 90) == 0;
  if (is_quarters && (fit == TurnedSize::all || std::fmod(degrees, 180) == 0))
    return add_turn(builder, Orientation::clockwise(static_cast<int>(degrees / 90)));
  const double aspect = is_quarters ? 1 : pixel_aspect(builder);
  const double sine = std::sin(degrees * kRadiansInDegree);
  const double cosine = is_quarters ? 0 : std::cos(degrees * kRadiansInDegree);
  const Size image = builder.shape().size();
  // The sides of the box that holds the turned picture.
  const double width = image.width * std::fabs(cosine) + image.height * std::fabs(sine) / aspect;
  const double height = image.height * std::fabs(cosine) + image.width * std::fabs(sine) * aspect;
  const double share = std::min(image.width / width, image.height / height);
  const auto side = [&](int own, double whole, int step) {
    constexpr double kSlack = 1e-6;
    return fit == TurnedSize::same  ? own
           : fit == TurnedSize::all ? step * std::ceil(whole / step - kSlack)
                                    : step * std::floor(own * share / step + kSlack);
  };
  const auto [across, down] = builder.settings().frame.size_step;
  const Size size = checked_size(side(image.width, width, across), side(image.height, height, down));
  const auto row = [&](double by_x, double by_y, int length) {
    return Homography::Row{by_x, by_y, (length - by_x * size.width - by_y * size.height) / 2};
  };
  add_warp(builder,
           {{row(cosine, sine / aspect, image.width), row(-sine * aspect, cosine, image.height), {0, 0, 1}}},
           size, is_quarters ? WarpKernel::nearest : kernel);
}

}  // namespace

void lower_rotate(GraphBuilder& builder, double degrees, TurnedSize size, WarpKernel kernel) {
  add_rotation(builder, builder.meaning().grid.row_order == RowOrder::bottom_up ? -degrees : degrees, size,
               kernel);
}

void lower_mirror(GraphBuilder& builder, Axis axis) { add_turn(builder, {axis == Axis::x, axis == Axis::y}); }

void lower_deskew(GraphBuilder& builder, double limit, WarpKernel kernel) {
  constexpr int kMeasuredSide = 2000;
  constexpr double kLevelEnough = 0.04;  // in degrees; turning would only blur such a page
  const Shape page = builder.shape();
  const Size small = resized(page.size(), {kMeasuredSide, kMeasuredSide}, false, true);
  // This takes a true slope to the one in the small copy.
  const double stretch = pixel_aspect(builder) * small.height / page.height * page.width / small.width;
  const std::optional<Estimate> found =
      builder.estimate({Estimate::Kind::skew, stretch * std::tan(limit * kRadiansInDegree)}, [&] {
        add_resizing(builder, small, ResizeKernel::linear, weighs_alpha(builder));
        const std::string_view tone =
            page.format.color.model == Color::Model::gray ? "c0" : "(c0 + c1 + c2) / 3";
        add_expression(
            builder,
            fmt::format(fmt::runtime(page.format.has_alpha() ? "a > 0 ? (white - {}) * a : 0" : "{}"),
                        page.format.color == Color::cmyk ? "c0 + c1 + c2 + 3 * c3" : tone),
            SampleType::f32);
        return builder.mark_voids(false);
      });
  const double degrees = found ? std::atan(found->high / stretch) / kRadiansInDegree : 0;
  // The angle is rounded, so that the last bit of a tangent changes no pixel.
  if (std::fabs(degrees) >= kLevelEnough)
    add_rotation(builder, -std::round(degrees * 400) / 400, TurnedSize::same, kernel);
}

void lower_warp(GraphBuilder& builder, const Corners& corners, ResizeBox box, WarpKernel kernel) {
  const Size image = builder.shape().size();
  for (const std::size_t axis : {0U, 1U}) {
    const auto [least, greatest] =
        std::minmax({corners[0][axis], corners[1][axis], corners[2][axis], corners[3][axis]});
    if (greatest <= 0 || least >= (axis == 0 ? image.width : image.height))
      throw RunError("the corners lie outside the image, which is {}x{}", image.width, image.height);
  }
  const auto length = [&](std::size_t from, std::size_t to) {
    return std::round(std::hypot(corners[to][0] - corners[from][0], corners[to][1] - corners[from][1]));
  };
  Size size = checked_size(std::max(length(0, 1), length(3, 2)), std::max(length(0, 3), length(1, 2)));
  if (box.width + box.height + box.percent > 0) size = resized(size, box, true);
  const auto [across, down] = builder.settings().frame.size_step;
  size = {box.width > 0 ? size.width : round_up(size.width, across),
          box.height > 0 ? size.height : round_up(size.height, down)};
  add_warp(builder, onto(corners).enlarged(size.width, size.height), size, kernel);
}

}  // namespace imgfilt
