// How the cards that tie pixels to the sky follow a change of geometry.

#include <map>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/fits/cards.h"

namespace imgfilt {
namespace {

constexpr auto matches = matches_fits_keyword;

double moved(std::string_view keyword, double value, const Placement& placement) {
  std::array<int, 2> n{};
  const auto scale = [&](int axis) {
    return axis == 1 || axis == 2 ? placement.scale().begin()[axis - 1] : 1;
  };
  // Pixels count from 1, at the centre of the first.
  if ((matches(keyword, "CRPIX#", n) || matches(keyword, "LTV#", n)) && (n[0] == 1 || n[0] == 2))
    return (value - 0.5 - placement.origin[n[0] - 1]) / scale(n[0]) + 0.5;
  if (matches(keyword, "CDELT#", n)) return value * scale(n[0]);
  if (matches(keyword, "CD#_#", n) || matches(keyword, "CD00#00#", n)) return value * scale(n[1]);
  if (matches(keyword, "PC#_#", n) || matches(keyword, "PC00#00#", n))
    return value * scale(n[1]) / scale(n[0]);
  if (matches(keyword, "LTM#_#", n)) return value / scale(n[0]);
  // This is the image's corner on a plate of the Digitized Sky Survey.
  if (matches(keyword, "CNPIX#", n) && (n[0] == 1 || n[0] == 2)) return value + placement.origin[n[0] - 1];
  if (is_among(keyword, {"A_DMAX", "B_DMAX"})) return value / scale(keyword[0] == 'A' ? 1 : 2);
  // The polynomials of the SIP distortion.
  for (const char* pattern : {"A_#_#", "AP_#_#", "B_#_#", "BP_#_#"}) {
    if (matches(keyword, pattern, n))
      return value * std::pow(scale(1), n[0]) * std::pow(scale(2), n[1]) / scale(pattern[0] == 'A' ? 1 : 2);
  }
  return value;
}

void change_numbers(Metadata& metadata,
                    const std::function<double(std::string_view keyword, double)>& change) {
  for (Record& record : metadata.records) {
    const std::optional<double> value =
        record.container == Container::fits && record.data.size() == kFitsCardBytes
            ? fits_number_in(record.data)
            : std::nullopt;
    const double now = value ? change(record.type, *value) : 0;
    if (!value || now == *value) continue;
    std::string card = fits_card(record.type, now);
    card.resize(card.find_last_not_of(' ') + 1);
    if (const std::size_t comment = record.data.find('/'); comment != std::string::npos)
      card += ' ' + record.data.substr(comment);
    record.data = fmt::format("{:80.80}", card);
  }
}

/// A card that is absent has a default value. This adds such cards where the placement changes that value.
void add_default_cards(Metadata& metadata, const Placement& placement) {
  std::set<std::string> keywords;
  std::set<std::string> systems;  // each is named by a letter, or by none
  std::set<std::string> systems_with_cd;
  bool has_physical_pixels = false;
  for (const Record& record : metadata.records) {
    if (record.container != Container::fits) continue;
    const std::string& keyword = *keywords.insert(record.type).first;
    std::array<int, 2> n{};
    for (const std::string_view pattern : {"CRPIX#", "CRVAL#", "CDELT#", "PC#_#", "CD#_#", "CD00#00#"}) {
      if (!matches(keyword, pattern, n) || n[0] > 2) continue;
      systems.insert(keyword.substr(pattern.size()));
      if (is_among(pattern, {"CD#_#", "CD00#00#"})) systems_with_cd.insert(keyword.substr(pattern.size()));
    }
    has_physical_pixels = has_physical_pixels || matches(keyword, "LTV#", n) || matches(keyword, "LTM#_#", n);
  }
  const auto add = [&](const std::string& keyword, double value) {
    if (keywords.contains(keyword) || moved(keyword, value, placement) == value) return;
    adopt_fits_cards(fits_card(keyword, value), metadata);
  };
  for (const int axis : {1, 2}) {
    for (const std::string& system : systems) {
      add(fmt::format("CRPIX{}{}", axis, system), 0);
      if (!systems_with_cd.contains(system)) add(fmt::format("CDELT{}{}", axis, system), 1);
    }
    if (has_physical_pixels) add(fmt::format("LTV{}", axis), 0), add(fmt::format("LTM{0}_{0}", axis), 1);
  }
}

/// The numbers of a header's cards, by their keywords. A turn mixes the two axes, so it cannot change one
/// card at a time.
class TurnedCards {
 public:
  TurnedCards(Metadata& metadata, const Placement& placement) : metadata_(metadata), placement_(placement) {
    change_numbers(
        metadata, [&](std::string_view keyword, double value) { return old_[std::string(keyword)] = value; });
    std::set<std::string> systems;  // each is named by a letter, or by none
    for (const auto& [keyword, value] : old_) {
      for (std::array<int, 2> n{};
           const std::string_view pattern : {"CRPIX#", "CRVAL#", "CDELT#", "PC#_#", "CD#_#"}) {
        if (matches(keyword, pattern, n) && n[0] <= 2) systems.insert(keyword.substr(pattern.size()));
      }
    }
    for (const std::string& system : systems) turn_system(system);
    if (has_any({"LTV1", "LTV2", "LTM1_1", "LTM2_2"})) turn_physical_pixels();
    turn_distortion("A", "B");
    turn_distortion("AP", "BP");
  }

 private:
  using Pair = Placement::Pair;

  bool has_any(std::initializer_list<std::string> keywords) const {
    return std::ranges::any_of(keywords, [&](const std::string& keyword) { return old_.contains(keyword); });
  }
  double get(const std::string& keyword, double otherwise) const {
    return old_.contains(keyword) ? old_.at(keyword) : otherwise;
  }
  void set(const std::string& keyword, double value) {
    value += 0.0;  // which is not -0
    if (!old_.contains(keyword)) return adopt_fits_cards(fits_card(keyword, value), metadata_);
    change_numbers(metadata_, [&](std::string_view own, double was) { return own == keyword ? value : was; });
  }
  void erase(const std::string& keyword) {
    std::erase_if(metadata_.records, [&](const Record& record) {
      return record.container == Container::fits && record.type == keyword;
    });
  }

  /// Pixels count from 1, at the centre of the first.
  void turn_point(const std::string& x, const std::string& y) {
    const Pair point = placement_.point_for({get(x, 0) - 0.5, get(y, 0) - 0.5});
    set(x, point[0] + 0.5), set(y, point[1] + 0.5);
  }

  /// A system takes pixels to the sky by a matrix: PC with CDELT, or else CD, or else CDELT with the angle
  /// CROTA2.
  void turn_system(const std::string& system) {
    const auto card = [&](std::string_view keyword) { return fmt::format("{}{}", keyword, system); };
    turn_point(card("CRPIX1"), card("CRPIX2"));
    const auto entry = [&](std::string_view matrix, int i, int j) {
      return fmt::format("{}{}_{}{}", matrix, i, j, system);
    };
    // Early drafts of the standard wrote PC001002 for PC1_2.
    const auto draft = [&](std::string_view matrix, int i, int j) {
      return fmt::format("{}00{}00{}{}", matrix, i, j, system);
    };
    const auto has_matrix = [&](std::string_view matrix) {
      return has_any({entry(matrix, 1, 1), entry(matrix, 1, 2), entry(matrix, 2, 1), entry(matrix, 2, 2),
                      draft(matrix, 1, 1), draft(matrix, 1, 2)});
    };
    const auto turn_matrix = [&](std::string_view matrix, const std::array<Pair, 2>& otherwise) {
      for (int i = 1; i <= 9; ++i) {
        const auto at = [&](int j) {
          return get(entry(matrix, i, j),
                     get(draft(matrix, i, j), i > 2 ? 0 : otherwise.begin()[i - 1].begin()[j - 1]));
        };
        for (const int j : {1, 2}) {
          const Pair& step = j == 1 ? placement_.column : placement_.row;
          if (i <= 2 || at(1) != 0 || at(2) != 0) set(entry(matrix, i, j), at(1) * step[0] + at(2) * step[1]);
          erase(draft(matrix, i, j));
        }
      }
    };
    const bool has_cd = has_matrix("CD");
    const bool has_pc = has_matrix("PC");
    const double angle = has_pc ? 0 : get(card("CROTA2"), 0) * kRadiansInDegree;
    const double ratio = angle == 0 ? 1 : get(card("CDELT2"), 1) / get(card("CDELT1"), 1);
    if (has_cd) turn_matrix("CD", {});
    if (has_pc || !has_cd)
      turn_matrix(
          "PC", {{{std::cos(angle), -ratio * std::sin(angle)}, {std::sin(angle) / ratio, std::cos(angle)}}});
    // Beside a matrix, these only repeat what it said.
    for (const int axis : {1, 2}) {
      erase(fmt::format("CROTA{}{}", axis, system));
      if (has_cd && !has_pc) erase(fmt::format("CDELT{}{}", axis, system));
    }
  }

  /// IRAF's cards take the detector's pixels to the image's.
  void turn_physical_pixels() {
    turn_point("LTV1", "LTV2");
    for (const int j : {1, 2}) {
      const auto entry = [&](int i) { return fmt::format("LTM{}_{}", i, j); };
      const Pair step = placement_.step_for({get(entry(1), j == 1 ? 1 : 0), get(entry(2), j == 2 ? 1 : 0)});
      set(entry(1), step[0]), set(entry(2), step[1]);
    }
  }

  /// SIP adds two polynomials of a pixel's offset to that offset. The old offset is put in terms of the new
  /// one, and the sums are multiplied out.
  void turn_distortion(const std::string& first, const std::string& second) {
    constexpr int kHighest = 9;
    if (!has_any({first + "_ORDER", second + "_ORDER"})) return;
    const auto order = static_cast<int>(
        std::clamp<double>(std::max(get(first + "_ORDER", 0), get(second + "_ORDER", 0)), 0, kHighest));
    const auto term = [](const std::string& name, int p, int q) {
      return fmt::format("{}_{}_{}", name, p, q);
    };
    for (int degree = 0; degree <= order; ++degree) {
      std::vector<Pair> sums(static_cast<std::size_t>(degree) + 1);  // by the power of the new y
      for (int q = 0; q <= degree; ++q) {
        std::vector<double> product{1};
        for (int factor = 0; factor < degree; ++factor) {
          const std::size_t axis = factor < q ? 1 : 0;
          product.push_back(0);
          for (std::size_t power = product.size(); power-- > 0;)
            product[power] = product[power] * placement_.column[axis] +
                             (power > 0 ? product[power - 1] * placement_.row[axis] : 0);
        }
        const Pair shift =
            placement_.step_for({get(term(first, degree - q, q), 0), get(term(second, degree - q, q), 0)});
        for (std::size_t power = 0; power < sums.size(); ++power)
          sums[power] = {sums[power][0] + shift[0] * product[power],
                         sums[power][1] + shift[1] * product[power]};
      }
      for (int q = 0; q <= degree; ++q) {
        for (std::size_t axis = 0;
             const std::string& keyword : {term(first, degree - q, q), term(second, degree - q, q)}) {
          if (const double value = sums.begin()[q][axis++]; value != 0 || old_.contains(keyword))
            set(keyword, value);
        }
      }
    }
    for (const std::string& name : {first, second}) set(name + "_ORDER", order), erase(name + "_DMAX");
  }

  Metadata& metadata_;
  const Placement& placement_;
  std::map<std::string, double> old_;
};

/// Whether the card ties the first two axes to the sky or to the detector.
bool is_coordinate_card(const Record& record) {
  std::array<int, 2> n{};
  const auto is = [&](std::string_view pattern) { return matches(record.type, pattern, n) && n[0] <= 2; };
  const auto is_distortion = [&](std::string_view start) { return record.type.starts_with(start); };
  return record.container == Container::fits &&
         (std::ranges::any_of(std::array{"CRPIX#", "CRVAL#", "CDELT#", "CTYPE#", "CUNIT#", "CROTA#", "PC#_#",
                                         "CD#_#", "PC00#00#", "CD00#00#", "LTV#", "LTM#_#"},
                              is) ||
          std::ranges::any_of(std::array{"A_", "B_", "AP_", "BP_", "PV1_", "PV2_"}, is_distortion));
}

}  // namespace

void move_fits_coordinates(Metadata& metadata, const Placement& placement) {
  if (placement.has_perspective) return;
  if (!placement.is_upright()) return void(TurnedCards(metadata, placement));
  add_default_cards(metadata, placement);
  change_numbers(metadata,
                 [&](std::string_view keyword, double value) { return moved(keyword, value, placement); });
}

void drop_stale_fits_cards(Header& header, Size size) {
  const Placement& placement = header.meaning.placement;
  const Placement::Pair origin = placement.origin;
  const bool is_turned = !placement.is_upright();
  const bool is_scaled = is_turned || placement.scale() != Placement().scale();
  // Programs count a Bayer pattern from either the first row or the last.
  const bool keeps_pattern = !is_scaled && std::fmod(origin[0], 2) == 0 && std::fmod(origin[1], 2) == 0 &&
                             (header.shape.height - size.height) % 2 == 0;
  const auto drop = [&](std::string_view name, Severity severity,
                        std::initializer_list<std::string_view> starts) {
    const auto is_stale = [&](const Record& record) {
      return record.container == Container::fits && std::ranges::any_of(starts, [&](std::string_view start) {
               return record.data.starts_with(start);
             });
    };
    if (std::erase_if(header.metadata.records, is_stale) > 0)
      header.losses.push_back({fmt::format("the new size outdates its {}", name), severity});
  };
  if (!keeps_pattern)
    drop("Bayer pattern", Severity::calibration, {"BAYER", "XBAYROFF", "YBAYROFF", "BAYOFF", "COLORTYP"});
  drop("tables of distortion", Severity::calibration, {"CPDIS", "CPERR", "DP1 ", "DP2 ", "D2IM", "AXISCORR"});
  drop("place on the detector", Severity::metadata,
       {"XORGSUBF", "YORGSUBF", "IMAGEW ", "IMAGEH ", "SUBSTRT", "SUBSIZE", "SIZAXIS", "CENTERA"});
  if (!is_scaled) return;
  drop("plate solution", Severity::calibration,
       {"CNPIX", "AMDX", "AMDY", "AMDRE", "PPO", "PLTRA", "PLTDEC", "XPIXELSZ", "YPIXELSZ"});
  if (is_turned)
    drop("position angle", Severity::metadata,
         {"ORIENTAT", "PA ", "PA_APER", "POSANGLE", "OBJCTROT", "FLIPSTAT"});
  if (placement.has_perspective && std::erase_if(header.metadata.records, is_coordinate_card) > 0)
    header.losses.push_back({"the warp outdates its world coordinates", Severity::calibration});
  const auto side = [&](std::string_view keyword) {
    const auto card = std::ranges::find(header.metadata.records, keyword, &Record::type);
    return card == header.metadata.records.end() || card->data.size() != kFitsCardBytes
               ? 1
               : fits_number_in(card->data).value_or(1);
  };
  if (placement.growth_of({side("XPIXSZ"), side("YPIXSZ")}) == Placement().scale() &&
      placement.growth_of({side("XBINNING"), side("YBINNING")}) == Placement().scale())
    return;
  drop("pixel size and binning", Severity::metadata,
       {"XPIXSZ", "YPIXSZ", "PIXSIZE", "PIXSCAL", "PIXAR_", "SECPIX", "SCALE ", "XBINNING", "YBINNING",
        "BINNING", "BINAXIS", "CCDSUM", "CCDXBIN", "CCDYBIN"});
}

void move_fits_coordinates_to_plane(Header& header, std::int64_t plane) {
  int number = 2;
  for (auto axis = header.meaning.axes.rbegin(); axis != header.meaning.axes.rend();
       plane /= axis++->length) {
    change_numbers(header.metadata, [&, own = ++number](std::string_view keyword, double value) {
      std::array<int, 2> n{};
      return matches(keyword, "CRPIX#", n) && n[0] == own ? value - static_cast<double>(plane % axis->length)
                                                          : value;
    });
  }
}

}  // namespace imgfilt
