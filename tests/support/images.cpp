#include "tests/support/images.h"

#include <bit>
#include <cctype>
#include <cmath>
#include <limits>
#include <random>

#include "backends/factories.h"
#include "core/base/band.h"
#include "core/filters/catalogue.h"
#include "core/filters/expression/expression.h"
#include "core/filters/kernel.h"
#include "core/filters/mask_surveyor.h"
#include "tests/support/random_graph.h"

namespace imgfilt::test {
namespace {

template <class Sample>
Sample special_sample(std::mt19937_64& random) {
  if constexpr (std::is_integral_v<Sample>) {
    return static_cast<Sample>(random() % 6 - 3);
  } else {
    using Limits = std::numeric_limits<float>;
    const float rare[] = {Limits::quiet_NaN(), std::bit_cast<float>(0xFFC01234U),
                          Limits::infinity(),  -Limits::infinity(),
                          Limits::max(),       Limits::lowest()};
    const float common[] = {0.0F, -0.0F, Limits::denorm_min(), -Limits::min(), 1e-20F, -1e20F, 1.0F};
    if (random() % 200 == 0) return rare[random() % std::size(rare)];
    if (random() % 4 == 0) return common[random() % std::size(common)];
    return static_cast<float>(random() % 4001) / 1000 - 2;
  }
}

struct Borrowed final : Frame {
  explicit Borrowed(ConstBand image) { in_memory = image; }

  Shape shape() const override { return in_memory.shape; }
  void read(Band band) override { copy_rows(in_memory, band); }
};

struct Generated final : SideImage {
  explicit Generated(Image image) : image(std::move(image)) {}

  std::unique_ptr<Frame> open(MemoryLease& /*memory*/, bool /*is_reused*/, bool /*knows_nodata*/) override {
    return std::make_unique<Borrowed>(image.band());
  }

  Image image;
};

/// Its last third is selected: in full if its name is "hard", and else by all levels.
Image mask_image(std::string_view name, Size size) {
  Image mask = make_image(gray(size.width, size.height), Content::noise, 3);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      std::uint8_t& level = mask.band().row<std::uint8_t>(y)[x];
      level = x < size.width * 2 / 3 || y < size.height * 2 / 3         ? 0
              : name == "hard" || level % 4 == 0 || x + 1 == size.width ? 255
                                                                        : level;
    }
  }
  return mask;
}

}  // namespace

Image side_image(std::string_view name, const Shape& shape) {
  return make_image(
      shape.with(name == "one" ? PixelFormat{} : PixelFormat{SampleType::u16, shape.format.color}),
      Content::noise, name.size());
}

Image make_image(const Shape& shape, const Samples& samples) {
  Image image(shape);
  with_sample_type(shape.format.type, [&]<class Sample>(Sample) {
    std::size_t next = 0;
    for (int y = 0; y < shape.height; ++y) {
      for (int i = 0; i < shape.row_samples(); ++i) {
        image.band().row<Sample>(y)[i] = static_cast<Sample>(samples[next++ % samples.size()]);
      }
    }
  });
  return image;
}

Samples samples_of(ConstBand band) {
  Samples samples;
  with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      samples.insert(samples.end(), band.row<Sample>(y), band.row<Sample>(y) + band.shape.row_samples());
    }
  });
  return samples;
}

Image make_image(const Shape& shape, Content content, std::uint64_t seed) {
  Image image(shape);
  fill_with_noise(image.band(), seed);
  if (content == Content::noise) return image;
  std::mt19937_64 random(seed);
  const std::uint64_t percent_white = random() % 2 == 0 ? 50 : 99;
  with_file_sample_type(shape.format.type, [&]<class Sample>(Sample) {
    for (int y = 0; y < shape.height; ++y) {
      Sample* row = image.band().row<Sample>(y);
      for (int i = 0; i < shape.row_samples(); ++i) {
        if (content == Content::extremes) {
          row[i] = static_cast<Sample>(random() % 100 < percent_white ? kWhite<Sample> : 0);
        } else if (content == Content::smooth) {
          row[i] = static_cast<Sample>(kWhite<Sample> * (0.47 + 0.47 * std::sin(i * 0.02 + y * 0.05)) +
                                       row[i] / 20.0);
        } else {
          row[i] = special_sample<Sample>(random);
        }
      }
    }
  });
  return image;
}

Recipe make_recipe(const std::vector<std::string>& filters, const FilterSettings& settings,
                   const Shape& shape) {
  Recipe recipe{{}, settings};
  std::vector<NamedImage> images;
  for (const char* name : {"one", "like"}) {
    if (std::ranges::none_of(filters, [&](const std::string& text) {
          return text[0] == '=' && text.find(name) != std::string::npos;
        }))
      continue;
    const auto side = std::make_shared<Generated>(side_image(name, shape));
    recipe.side_images.push_back(side);
    images.push_back({name, name, recipe.side_images.size(), side->image.shape()});
  }
  const FileReaders readers{
      parse_kernel, [&](const std::string& name) {
        const auto side = std::make_shared<Generated>(
            name == "logo" ? make_image({9, 5, {SampleType::u8, Color::rgba}}, Content::noise, 2)
                           : mask_image(name, shape.size()));
        recipe.side_images.push_back(side);
        const auto survey = [side] {
          MaskSurveyor surveyor(side->image.shape(), {});
          surveyor.absorb(side->image.band());
          return surveyor.finish();
        };
        return NamedImage{"", name, recipe.side_images.size(), side->image.shape(), {}, survey};
      }};
  for (const std::string& text : filters) {
    recipe.filters.push_back(text.starts_with("graph:") ? random_graph(std::stoul(text.substr(6)), shape)
                             : text.starts_with('=')    ? parse_expression(text.substr(1), text, images)
                             : std::isalpha(text.front()) != 0 ? parse_filter(text, readers)
                                                               : kernel_filter(parse_kernel(text), text));
  }
  return recipe;
}

Graph make_graph(const std::vector<std::string>& filters, const FilterSettings& settings,
                 const Shape& shape) {
  return build_graph(make_recipe(filters, settings, shape).filters, settings, shape);
}

Image apply(Backend& backend, const std::vector<std::string>& filters, const Image& image,
            const FilterSettings& settings) {
  const Recipe recipe = make_recipe(filters, settings, image.shape());
  MemoryStore result(Image(build_graph(recipe.filters, settings, image.shape()).output()));
  apply(backend, recipe, image, result);
  return std::move(result.image);
}

void apply(Backend& backend, const Recipe& recipe, const Image& image, FrameSink& sink,
           std::uint64_t memory) {
  Borrowed frame(image.band());
  MemoryBudget budget{memory};
  MemoryLease lease(budget);
  const auto prepare = [&](const Graph& graph, std::uint64_t limit) { return backend.prepare(graph, limit); };
  run({prepare, lease}, recipe, recipe.graph_for(image.shape(), recipe.settings.frame), frame, sink);
}

std::vector<Image> apply_to_volume(Backend& backend, const std::vector<std::string>& filters,
                                   const std::vector<Image>& slices, FilterSettings settings, int* opened) {
  settings.frame.meaning.depth = static_cast<int>(slices.size());
  const Recipe recipe = make_recipe(filters, settings, slices[0].shape());
  const Graph graph = recipe.graph_for(slices[0].shape(), settings.frame);
  MemoryBudget budget{kNoMemoryLimit / 2};
  MemoryLease lease(budget);
  const Context context{[&](const Graph& part, std::uint64_t limit) { return backend.prepare(part, limit); },
                        lease};
  const Plan plan(graph, recipe, lease.spare());
  Runner volume(context, plan, [&](int z, const std::function<void(Frame&)>& use) {
    Borrowed frame(slices.begin()[z].band());
    if (opened != nullptr) ++*opened;
    use(frame);
  });
  std::vector<Image> results;
  for (int z = 0; z < (graph.has<Project>() ? 1 : settings.frame.meaning.depth); ++z) {
    MemoryStore result(Image(graph.output()));
    volume.run(z, result);
    results.push_back(std::move(result.image));
  }
  return results;
}

void add_voids(Band band, float nodata, std::uint64_t seed, int samples_per_void) {
  std::mt19937_64 random(seed);
  const auto below = [&](int end) { return static_cast<int>(random() % static_cast<std::uint64_t>(end)); };
  const int channels = band.shape.format.channels();
  const auto mark = [&](Span samples, Span rows) {
    with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      for (int y = rows.begin; y < rows.end; ++y)
        std::fill_n(band.row<Sample>(y) + samples.begin, samples.size(), static_cast<Sample>(nodata));
    });
  };
  const int samples = band.shape.row_samples() * band.shape.height;
  for (int specks = samples_per_void > 0 ? samples / samples_per_void : below(4); specks > 0; --specks)
    mark(Span{0, 1}.moved(below(band.shape.row_samples())), Span{0, 1}.moved(below(band.shape.height)));
  const int left = below(band.shape.width);
  const int top = below(band.shape.height) * below(2);
  mark({left * channels, (left + below(band.shape.width - left + 1)) * channels},
       {top, top + below(band.shape.height - top + 1)});
}

Backend& reference_backend() {
  static const std::unique_ptr<Backend> backend = make_scalar_backend({});
  return *backend;
}

}  // namespace imgfilt::test
