#include "backends/imgfilt/arrays.h"

#include "core/io/host.h"

namespace imgfilt::v1 {
namespace {

using Kind = StoredType::Kind;

/// In the order of Type.
constexpr StoredType kStoredTypes[] = {kBit,
                                       {Kind::whole, 8},
                                       {Kind::signed_whole, 8},
                                       {Kind::whole, 16},
                                       {Kind::signed_whole, 16},
                                       {Kind::whole, 32},
                                       {Kind::signed_whole, 32},
                                       {Kind::whole, 64},
                                       {Kind::signed_whole, 64},
                                       {Kind::real, 16},
                                       {Kind::real, 32},
                                       {Kind::real, 64}};

std::vector<std::ptrdiff_t> strides_in_c_order(const NpyDescription& array) {
  std::vector<std::ptrdiff_t> strides(array.shape.size());
  std::uint64_t stride = array.type.bytes();
  for (std::size_t axis = strides.size(); axis-- > 0; stride *= array.shape[axis])
    strides[axis] = static_cast<std::ptrdiff_t>(stride);
  return strides;
}

MemoryArray unchecked_array_of(const ConstView& view) {
  MemoryArray array{{kStoredTypes[static_cast<int>(view.type)], {view.shape.begin(), view.shape.end()}},
                    static_cast<std::byte*>(const_cast<void*>(view.data)),
                    view.strides};
  array.description.is_big_endian = view.is_big_endian && array.description.type.bytes() > 1;
  array.is_bgr = view.is_bgr;
  if (array.strides.empty()) array.strides = strides_in_c_order(array.description);
  if (array.strides.size() != view.shape.size())
    throw RunError("{}, but it has {} strides", array.description.describe_shape(), array.strides.size());
  return array;
}

/// The first byte of an array, and the one after its last.
std::pair<const std::byte*, const std::byte*> bounds_of(const MemoryArray& array) {
  std::pair bounds{array.data, array.data + array.description.type.bytes()};
  for (std::size_t axis = 0; axis < array.strides.size(); ++axis) {
    const std::ptrdiff_t extent =
        array.strides[axis] * static_cast<std::ptrdiff_t>(array.description.shape[axis] - 1);
    (extent < 0 ? bounds.first : bounds.second) += extent;
  }
  return bounds;
}

bool may_overlap(const MemoryArray& one, const MemoryArray& other) {
  const auto [begin, end] = bounds_of(one);
  const auto [other_begin, other_end] = bounds_of(other);
  return std::less()(begin, other_end) && std::less()(other_begin, end);
}

std::shared_ptr<void> allocate(const NpyDescription& array) {
  static const auto most = static_cast<double>(usable_memory());
  auto needed = static_cast<double>(array.type.bytes());
  for (const std::uint64_t length : array.shape) needed *= static_cast<double>(length);
  // The system might grant more than there is, and then end the process as it is filled.
  if (needed > most)
    throw MemoryError(fmt::format("the result, of shape ({}), is larger than the machine's memory",
                                  fmt::join(array.shape, ", ")));
  const auto bytes = static_cast<std::size_t>(needed);
  return {host_memory().allocate(bytes, kRowAlignment),
          [bytes](void* data) { host_memory().deallocate(data, bytes, kRowAlignment); }};
}

}  // namespace

MemoryArray array_of(const ConstView& view) {
  MemoryArray array = unchecked_array_of(view);
  array.description.guess_axes();
  if (view.data == nullptr) throw RunError("the array has no data");
  return array;
}

MemoryArray& Destination::place(const NpyDescription& description) {
  if (array_) return *array_;
  const auto type = static_cast<Type>(std::ranges::find(kStoredTypes, description.type) - kStoredTypes);
  View& view = result_.array;
  view = {nullptr, type, {description.shape.begin(), description.shape.end()}};
  view.is_bgr = is_bgr_;
  if (call_.out) {
    View out = call_.out(view.shape, type);
    if (out.shape != view.shape || out.type != type) {
      throw UsageError(fmt::format("out has the shape ({}) and the type {}, but the result has ({}) and {}{}",
                                   fmt::join(out.shape, ", "),
                                   name_of(kStoredTypes[static_cast<int>(out.type)]),
                                   fmt::join(view.shape, ", "), name_of(description.type),
                                   out.type != type ? "; type= asks for another" : ""));
    }
    array_ = unchecked_array_of(out);
    if (std::ranges::any_of(inputs_,
                            [&](const MemoryArray* input) { return may_overlap(*input, *array_); })) {
      std::tie(view.is_big_endian, view.is_bgr) = std::tie(out.is_big_endian, out.is_bgr);
      out_ = std::move(out);
    } else {
      view = std::move(out);
    }
  }
  if (view.data == nullptr) {
    view.data = (result_.owner = allocate(description)).get();
    view.strides = strides_in_c_order(description);
    array_ = unchecked_array_of(view);
  }
  array_->description.lists_channels = description.lists_channels;
  return *array_;
}

Result Destination::finish(Warnings warnings) {
  if (out_) {
    // Both arrays have the same order of bytes and of channels.
    MemoryArray target = unchecked_array_of(*out_);
    MemoryArray& source = array_.value();
    target.description.lists_channels = source.description.lists_channels;
    target.is_bgr = source.is_bgr = source.description.is_big_endian = false;
    for (std::uint64_t page = 0; page < source.description.slices(); ++page)
      target.page(page)->write_rows(source.rows_of(page));
    result_ = {std::move(*out_)};
  }
  result_.warnings = std::move(warnings);
  return std::move(result_);
}

}  // namespace imgfilt::v1
