// The header is a Python dictionary, as in {'descr': '<u2', 'fortran_order': False, 'shape': (480, 640), }.

#include "core/formats/npy/description.h"

#include <charconv>

#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/formats/codecs.h"

namespace imgfilt {
namespace {

/// Returns the rest of the text after the key and its colon.
std::string_view npy_value(std::string_view text, std::string_view key) {
  const std::size_t value = text.find_first_not_of(" \t", text.find(':', text.find(key)) + 1);
  if (text.find(key) == std::string_view::npos || value == std::string_view::npos || value == 0)
    throw_damaged(fmt::format("its header lacks the {}", key));
  return text.substr(value);
}

void read_npy_type(std::string_view value, NpyDescription& array) {
  if (value[0] == '[') throw RunError("an array of records is not supported; save one of its fields");
  const std::string_view name = value.substr(1, value.find(value[0], 1) - 1);
  const std::string_view code = name.substr(std::min(name.find_first_not_of("<>|="), name.size()));
  if (code.starts_with('O'))
    throw RunError("an array of objects is refused, since reading one runs its code; save numbers");
  array.is_big_endian = name.starts_with('>');
  if (code == "b1") return void(array.type = kBit);
  const std::string_view kinds = "uif";
  if (code.size() != 2 || kinds.find(code[0]) == std::string_view::npos || code == "f1" ||
      std::string_view("1248").find(code[1]) == std::string_view::npos)
    throw RunError("an array of type {} is not supported; save integers, floats or booleans", quote(name));
  array.type = {static_cast<StoredType::Kind>(kinds.find(code[0])), 8 * (code[1] - '0')};
}

std::vector<std::uint64_t> read_npy_shape(std::string_view value) {
  std::vector<std::uint64_t> shape;
  if (value[0] != '(' || value.find(')') == std::string_view::npos) throw_damaged("its shape is no tuple");
  // Python 2 put an L after each number.
  for (value = value.substr(1); (value = value.substr(value.find_first_not_of(" ,L")))[0] != ')';) {
    const auto [end, error] =
        std::from_chars(value.data(), value.data() + value.size(), shape.emplace_back());
    if (error != std::errc()) throw_damaged("its shape is not made of whole numbers");
    value.remove_prefix(end - value.data());
  }
  return shape;
}

}  // namespace

NpyDescription NpyDescription::read(const InputFile& file) {
  constexpr std::size_t kLongestText = 1 << 20;
  const std::string start = file.read(0, kNpySignature.size() + 6);
  const std::uint32_t version = load_little(start, kNpySignature.size(), 1);
  if (version < 1 || version > 3) throw RunError("version {} of NPY is not supported", version);
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  const std::size_t length = load_little(start, kNpySignature.size() + 2, length_bytes);
  if (length > kLongestText) throw_damaged("its header is too long");
  NpyDescription array{.start = kNpySignature.size() + 2 + length_bytes + length};
  const std::string text = file.read(array.start - length, length);
  read_npy_type(npy_value(text, "descr"), array);
  array.is_in_fortran_order = npy_value(text, "fortran_order").starts_with("True");
  array.shape = read_npy_shape(npy_value(text, "shape"));
  array.guess_axes();
  return array;
}

void NpyDescription::guess_axes() {
  constexpr std::size_t kMostAxes = 6;
  if (shape.size() < 2 || shape.size() > kMostAxes)
    throw RunError("{}, and must have 2 to {} axes, such as H x W or H x W x C", describe_shape(), kMostAxes);
  if (std::ranges::count(shape, 0) > 0) throw RunError("{}, so it is empty", describe_shape());
  const std::span last(shape.end() - std::min<std::ptrdiff_t>(3, std::ssize(shape)), shape.end());
  lists_channels = last.size() == 3 && last[2] <= limits::kChannels &&
                   (last[2] <= kMaxChannels || last[2] < std::min(last[0], last[1]));
}

bool NpyDescription::has_usual_shape() const {
  return shape.size() == 2 || (lists_channels && shape.size() <= 4);
}

std::string NpyDescription::describe_shape() const {
  return fmt::format("the array's shape is ({})",
                     fmt::join(std::span(shape).first(std::min<std::size_t>(shape.size(), 32)), ", "));
}

std::uint64_t NpyDescription::slices() const {
  double count = 1;
  for (const std::uint64_t length : std::span(shape).first(page_axes())) count *= static_cast<double>(length);
  if (count > limits::kPlanes)
    throw RunError("{}, and the limit is {} slices", describe_shape(), limits::kPlanes);
  return static_cast<std::uint64_t>(count);
}

void NpyDescription::check_limits() const {
  if (channels() > limits::kChannels)
    throw RunError("{}, and the limit is {} channels", describe_shape(), limits::kChannels);
  if (std::max(width(), height()) > limits::kImageSide)
    throw RunError("{}, and the limit is {} pixels a side", describe_shape(), limits::kImageSide);
}

std::string NpyDescription::text() const {
  constexpr std::size_t kAlignment = 64;
  const std::size_t before = kNpySignature.size() + 4;
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 type.bytes() == 1 ? '|' : '<', type == kBit ? 'b' : name_of(type)[0],
                                 type.bytes(), fmt::join(shape, ", "));
  text.resize(round_up(before + text.size() + 1, kAlignment) - before - 1, ' ');
  return std::string(kNpySignature) + little_bytes(1, 2) + little_bytes(text.size() + 1, 2) + text + '\n';
}

}  // namespace imgfilt
