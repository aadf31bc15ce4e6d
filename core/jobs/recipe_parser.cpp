#include "core/jobs/recipe_parser.h"

#include "core/base/spelling.h"
#include "core/io/host.h"

namespace imgfilt {

KernelReader kernel_reader(ReadFile read_file) {
  return [read_file = std::move(read_file)](const std::string& path) {
    try {
      const std::string content = read_file(path, limits::kKernelFileBytes);
      if (content.size() > limits::kKernelFileBytes)
        throw UsageError("the limit for a kernel file is {} MiB", limits::kKernelFileBytes >> 20);
      const std::string extension = lower_case(extension_of(path));
      return extension == "mat" || extension == "con" ? parse_vips_matrix(content) : parse_kernel(content);
    } catch (const std::runtime_error& error) {
      throw UsageError("{}: {}", path, error.what());
    }
  };
}

Filter parse_expression_filter(const std::string& text, const ReadFile& read_file,
                               const std::vector<NamedImage>& images, std::string_view origin) {
  const bool is_file = text.starts_with('@');
  const std::string path = is_file ? text.substr(1) : "";
  try {
    return parse_expression(is_file ? read_file(path, limits::kExpressionBytes) : text,
                            "expression " + (is_file ? text : quote(text)), images);
  } catch (const ExpressionError& error) {
    if (!is_file && FileIdentity::of(text)) throw UsageError("to read the file, write @{}", text);
    throw error.within(is_file ? path : origin);
  } catch (const std::runtime_error& error) {
    throw UsageError("{}{}{}", path, is_file ? ": " : "", error.what());
  }
}

NamedImage add_side_image(const std::string& name, const std::shared_ptr<SideFile>& image, Recipe& recipe,
                          std::uint64_t memory_limit) {
  recipe.side_images.push_back(image);
  image->allows_voids = name.empty();
  const auto survey = [image, memory_limit] {
    return image->survey(memory_limit > 0 ? memory_limit : usable_memory() / 2);
  };
  return {name, image->path, recipe.side_images.size(), image->shape, image->facts, survey};
}

std::size_t parse_choice(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(text));
  if (found == names.end()) throw UsageError("{} is not {}", quote(text), list_choices(names));
  return static_cast<std::size_t>(found - names.begin());
}

WantedType parse_stored_type(std::string_view text) {
  const std::string_view name = kTypeNames[parse_choice(text, kTypeNames)];
  if (name == "same") return {.is_same = true};
  if (name == "bit") return {kBit};
  return {StoredType{static_cast<StoredType::Kind>(std::string_view("uif").find(name[0])),
                     std::stoi(std::string(name.substr(1)))}};
}

Background parse_background(std::string_view text) {
  const std::string word = lower_case(text);
  if (const std::optional<double> number = parse_real(word)) {
    // Without its #, a colour that has only digits would pass for a level.
    if (word.size() != 6 || word[0] != '0' || word.find_first_not_of("0123456789") != std::string::npos)
      return {.number = number, .is_given = true};
  }
  const std::string digits = word == "white" ? "#fff" : word == "black" ? "#000" : word;
  if ((digits.size() != 4 && digits.size() != 7) || digits[0] != '#' ||
      digits.find_first_not_of("0123456789abcdef", 1) != std::string::npos)
    throw UsageError("{} is not white, black, a colour such as '#ff8000', or a number", quote(text));
  const std::size_t each = digits.size() / 3;
  Background background{.is_given = true};
  for (std::size_t c = 0; c < 3; ++c)
    background.color[c] =
        std::stoi(digits.substr(1 + c * each, each), nullptr, 16) / (each == 1 ? 15.0 : 255.0);
  return background;
}

std::optional<Nodata> parse_nodata(std::string_view text) {
  if (lower_case(text) == "none") return Nodata();
  if (lower_case(text) == "nan") return std::numeric_limits<double>::quiet_NaN();
  const std::optional<double> value = parse_real(text);
  if (!value) throw UsageError(quote(text) + " is not a number, nan or none");
  return value;
}

std::string parse_format(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  if (format_by_extension(text) == nullptr) throw UsageError(describe_unwritable(text));
  return lower_case(text);
}

Arithmetic arithmetic_for(const WantedType& type, bool has_range) {
  if (type.named && type.named->kind != StoredType::Kind::whole) return Arithmetic::floats;
  return type.named || type.is_same || has_range ? Arithmetic::integers : Arithmetic::automatic;
}

}  // namespace imgfilt
