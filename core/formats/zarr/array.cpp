#include "core/formats/zarr/array.h"

#include <fcntl.h>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

using NumberKind = StoredType::Kind;

std::int64_t product_of(const ZarrIndex& lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies());
}

ZarrIndex lengths_in(const ZarrJson& list, std::size_t count) {
  const auto is_length = [](const ZarrJson& one) {
    return one.is_number_unsigned() && one > 0 && one <= INT32_MAX;
  };
  if (!list.is_array() || list.size() != count || !std::ranges::all_of(list, is_length))
    throw_damaged("a shape in its metadata is empty, or does not fit the array");
  return list.get<ZarrIndex>();
}

std::string type_name(StoredType type, int version) {
  if (version == 3)
    return type == kBit ? "bool"
                        : fmt::format("{}{}",
                                      type.kind == NumberKind::real    ? "float"
                                      : type.kind == NumberKind::whole ? "uint"
                                                                       : "int",
                                      type.bits);
  return type == kBit ? "|b1"
                      : fmt::format("{}{}{}", type.bits == 8 ? '|' : '<', "uif"[static_cast<int>(type.kind)],
                                    type.bytes());
}

StoredType type_named(const ZarrJson& name, int version) {
  const std::size_t skipped = version == 2 ? 1 : 0;  // the byte order
  for (const NumberKind kind : {NumberKind::whole, NumberKind::signed_whole, NumberKind::real}) {
    for (const int bits : {1, 8, 16, 32, 64}) {
      const StoredType type{kind, bits};
      const bool exists = bits == 1 ? type == kBit : bits > 8 || kind != NumberKind::real;
      if (exists && name.is_string() && !name.get<std::string>().empty() &&
          name.get<std::string>().substr(skipped) == type_name(type, version).substr(skipped))
        return type;
    }
  }
  throw RunError("its type {} is not supported; only booleans, integers and real numbers are",
                 quote(name.dump()));
}

std::array<std::byte, 8> fill_of(const ZarrJson& value, StoredType type) {
  std::array<std::byte, 8> bytes{};
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  if (text.starts_with("0x") || (type.kind != NumberKind::real && value.is_number_integer())) {
    const std::uint64_t bits =
        value.is_string() ? std::strtoull(text.c_str(), nullptr, 16) : value.get<std::uint64_t>();
    std::memcpy(bytes.data(), &bits, type.bytes());
  } else if (!value.is_null()) {
    double number = text == "NaN"         ? NAN
                    : text == "Infinity"  ? HUGE_VAL
                    : text == "-Infinity" ? -HUGE_VAL
                    : value.is_boolean()  ? (value ? 1 : 0)
                                          : value.get<double>();
    SampleConverter{type}.store({&number, 1}, bytes.data());
  }
  return bytes;
}

ZarrJson fill_value_for(double value, StoredType type) {
  if (type == kBit) return false;
  if (!std::isfinite(value)) return is_nan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  return ZarrJson::parse(text_of(value, type));
}

void adopt_version_2(const ZarrJson& json, ZarrArray& array) {
  array.chunk = lengths_in(json.at("chunks"), array.shape.size());
  array.type = type_named(json.at("dtype"), 2);
  array.is_big_endian = json.at("dtype").get<std::string>().starts_with('>');
  for (std::size_t axis = array.shape.size(); json.value("order", "C") == "F" && axis-- > 0;)
    array.order.push_back(axis);
  for (const ZarrJson& filter : json.value("filters", ZarrJson()))
    array.codecs.push_back(chunk_codec_named(filter.at("id").get<std::string>()));
  if (const ZarrJson compressor = json.value("compressor", ZarrJson()); !compressor.is_null())
    array.codecs.push_back(chunk_codec_named(compressor.at("id").get<std::string>()));
  array.key_prefix.clear();
  array.separator = json.value("dimension_separator", ZarrJson()) == "/" ? '/' : '.';
  const ZarrJson attributes = read_zarr_json(array.folder + "/.zattrs");
  if (attributes.contains("_ARRAY_DIMENSIONS")) attributes["_ARRAY_DIMENSIONS"].get_to(array.names);
}

void adopt_codecs(const ZarrJson& codecs, ZarrArray& array) {
  for (const ZarrJson& codec : codecs) {
    const std::string name = codec.is_string() ? codec : codec.at("name");
    const ZarrJson settings =
        codec.is_string() ? ZarrJson::object() : codec.value("configuration", ZarrJson::object());
    if (name == "bytes") {
      array.is_big_endian = settings.value("endian", "little") == "big";
    } else if (name == "transpose" && array.order.empty()) {
      std::vector<std::size_t> all(array.shape.size());
      std::iota(all.begin(), all.end(), 0);
      if (!std::ranges::is_permutation(settings.at("order").get_to(array.order), all))
        throw_damaged("its order of axes is none");
    } else if (name == "sharding_indexed" && codecs.size() == 1 && array.chunks_in_shard.empty()) {
      array.chunks_in_shard =
          std::exchange(array.chunk, lengths_in(settings.at("chunk_shape"), array.shape.size()));
      double count = 1;
      for (auto inner = array.chunk.begin(); std::int64_t & length : array.chunks_in_shard) {
        if (length % *inner != 0) throw_damaged("its shards are no whole number of chunks");
        count *= static_cast<double>(length /= *inner++);
      }
      if (count > 1 << 24) throw RunError("a shard has {} chunks; the limit is {}", count, 1 << 24);
      ZarrArray index{.shape = {0}};
      adopt_codecs(settings.at("index_codecs"), index);
      if (index.is_big_endian ||
          std::ranges::count(index.codecs, ChunkCodec::crc32c) < std::ssize(index.codecs))
        throw RunError("the index of its shards has a form that is not supported");
      array.index_codecs = index.codecs;
      array.has_index_first = settings.value("index_location", "end") == "start";
      adopt_codecs(settings.at("codecs"), array);
    } else {
      array.codecs.push_back(chunk_codec_named(name));
    }
  }
}

void adopt_version_3(const ZarrJson& json, ZarrArray& array) {
  if (json.at("chunk_grid").at("name") != "regular" ||
      !json.value("storage_transformers", ZarrJson()).empty())
    throw RunError("its chunks do not lie in a plain, regular grid, which is not supported");
  array.chunk = lengths_in(json.at("chunk_grid").at("configuration").at("chunk_shape"), array.shape.size());
  array.type = type_named(json.at("data_type"), 3);
  const ZarrJson& keys = json.at("chunk_key_encoding");
  if (keys.at("name") != "default" && keys.at("name") != "v2")
    throw RunError("its chunk keys, {}, are not supported", quote(keys.at("name").dump()));
  const bool is_default = keys.at("name") == "default";
  array.separator =
      keys.value("configuration", ZarrJson::object()).value("separator", is_default ? "/" : ".") == "/" ? '/'
                                                                                                        : '.';
  array.key_prefix = is_default ? std::string{'c', array.separator} : "";
  adopt_codecs(json.at("codecs"), array);
  for (const ZarrJson& name : json.value("dimension_names", ZarrJson()))
    array.names.push_back(name.is_string() ? name : "");
}

ChunkBytes in_c_order(const ChunkBytes& stored, const ZarrArray& array) {
  const std::size_t size = array.type.bytes();
  ZarrIndex strides(array.chunk.size());
  for (std::int64_t stride = 1, place = std::ssize(strides); place-- > 0;)
    strides[array.order[place]] = std::exchange(stride, stride * array.chunk[array.order[place]]);
  ChunkBytes plain(stored.size());
  ZarrIndex at(strides.size());
  std::int64_t from = 0;
  for (std::size_t to = 0; to < plain.size(); to += size) {
    std::memcpy(&plain[to], &stored[from * size], size);
    for (std::size_t axis = at.size(); axis-- > 0; from -= strides[axis] * std::exchange(at[axis], 0)) {
      from += strides[axis];
      if (++at[axis] < array.chunk[axis]) break;
    }
  }
  return plain;
}

}  // namespace

ZarrJson read_zarr_json(const std::string& path) {
  constexpr int kDeepest = 64;
  const std::optional<FileIdentity> file = FileIdentity::of(path);
  if (!file) return {};
  const std::string name = std::filesystem::path(path).filename();
  if (!file->regular || file->size > limits::kMetadataBytes)
    throw_damaged(fmt::format("its {} is no file of metadata", name));
  const auto check_depth = [](int depth, ZarrJson::parse_event_t /*event*/, ZarrJson& /*value*/) {
    if (depth > kDeepest) throw_damaged("its metadata is nested too deeply");
    return true;
  };
  ZarrJson json = ZarrJson::parse(read_text(path, limits::kMetadataBytes), check_depth, false);
  if (!json.is_object()) throw_damaged(fmt::format("its {} is not valid JSON", name));
  return json;
}

void check_within_store(const std::string& path, const std::string& store) {
  const std::string real = std::filesystem::weakly_canonical(path) / "";
  if (!real.starts_with(std::string(std::filesystem::weakly_canonical(store) / "")))
    throw RunError("the path {} leads out of the store",
                   quote(path.substr(std::min(store.size() + 1, path.size()))));
}

ZarrArray ZarrArray::read(const std::string& folder, const std::string& store) {
  check_within_store(folder, store);
  ZarrArray array{folder, store};
  ZarrJson json = read_zarr_json(folder + "/zarr.json");
  if (json.is_null()) json = read_zarr_json(folder + "/.zarray"), array.version = 2;
  if (!json.contains("shape"))
    throw_damaged(
        fmt::format("it has no array {}", quote(std::filesystem::path(folder).filename().string())));
  if (json.at("zarr_format") != array.version)
    throw RunError("Zarr {} is not supported", json["zarr_format"].dump());
  array.shape = lengths_in(json["shape"], json["shape"].size());
  if (array.shape.size() < 2 || array.shape.size() > 6)
    throw RunError("its array has {} axes, and an image has 2 to 6", array.shape.size());
  array.version == 2 ? adopt_version_2(json, array) : adopt_version_3(json, array);
  array.fill = fill_of(json.at("fill_value"), array.type);
  array.states_fill = !json["fill_value"].is_null();
  if (std::ranges::is_sorted(array.order)) array.order.clear();
  auto bytes = static_cast<double>(array.type.bytes());
  for (const std::int64_t length : array.chunk) bytes *= static_cast<double>(length);
  if (bytes > kMostChunkBytes)
    throw RunError("a chunk of it has {} bytes; the limit is {}", bytes, kMostChunkBytes);
  return array;
}

std::size_t ZarrArray::chunk_bytes() const { return product_of(chunk) * type.bytes(); }

std::string ZarrArray::key_of(const ZarrIndex& place) const {
  return fmt::format("{}{}", key_prefix, fmt::join(place, std::string(1, separator)));
}

ChunkBytes ZarrArray::read_chunk(const ZarrIndex& place) const {
  ZarrIndex of_file = place;
  std::int64_t entry = 0;
  for (std::size_t axis = 0; axis < chunks_in_shard.size(); ++axis) {
    entry = entry * chunks_in_shard[axis] + place[axis] % chunks_in_shard[axis];
    of_file[axis] /= chunks_in_shard[axis];
  }
  const std::string key = key_of(of_file);
  const std::string path = fmt::format("{}/{}", folder, key);
  Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!opened && errno != ENOENT) throw_system_error(fmt::format("its chunk {} cannot be opened", key));
  // A link whose target has not been fetched, as git-annex leaves one, is no empty chunk.
  if (!opened && !std::filesystem::is_symlink(path)) return {};
  const auto refuse = [&] { throw RunError("its chunk {} is damaged", key); };
  if (!opened) refuse();
  check_within_store(path, store);
  const InputFile file(std::move(opened));
  const auto read_part = [&](std::uint64_t offset, std::uint64_t count, std::size_t plain,
                             std::span<const ChunkCodec> own_codecs) {
    if (!file.identity().regular || count > plain + plain / 4 + 4096 || count > file.size() ||
        offset > file.size() - count)
      refuse();
    ChunkBytes bytes(count);
    file.read(offset, bytes.data(), count);
    if (!decode_chunk(own_codecs, bytes, plain)) refuse();
    return bytes;
  };
  std::array<std::uint64_t, 2> extent{0, file.size()};  // its offset and its length
  if (!chunks_in_shard.empty()) {
    const std::size_t plain = product_of(chunks_in_shard) * sizeof extent;
    const std::size_t stored = plain + sizeof(std::uint32_t) * index_codecs.size();
    const ChunkBytes index =
        read_part(has_index_first ? 0 : file.size() - stored, stored, plain, index_codecs);
    std::memcpy(extent.data(), &index[entry * sizeof extent], sizeof extent);
    if (extent[0] == UINT64_MAX && extent[1] == UINT64_MAX) return {};
  }
  ChunkBytes bytes = read_part(extent[0], extent[1], chunk_bytes(), codecs);
  if (is_big_endian) reverse_numbers(bytes.data(), type.bytes(), bytes.size() / type.bytes());
  if (!order.empty()) bytes = in_c_order(bytes, *this);
  return bytes;
}

ZarrJson ZarrArray::attributes() const {
  return nodata ? ZarrJson{{kFillIsNodata, true}} : ZarrJson::object();
}

ZarrJson ZarrArray::metadata(const char* blosc_method, int blosc_level) const {
  const ZarrJson fill_value = fill_value_for(nodata.value_or(0), type);
  if (version == 2) {
    return {{"zarr_format", 2},
            {"shape", shape},
            {"chunks", chunk},
            {"dtype", type_name(type, 2)},
            {"fill_value", fill_value},
            {"order", "C"},
            {"filters", nullptr},
            {"dimension_separator", "/"},
            {"compressor", codecs.empty() ? ZarrJson()
                                          : ZarrJson{{"id", "blosc"},
                                                     {"cname", blosc_method},
                                                     {"clevel", blosc_level},
                                                     {"shuffle", 1},
                                                     {"blocksize", 0}}}};
  }
  const auto named = [](const char* name, ZarrJson settings) {
    return ZarrJson{{"name", name}, {"configuration", std::move(settings)}};
  };
  ZarrJson steps = ZarrJson::array({named("bytes", {{"endian", "little"}})});
  if (!codecs.empty())
    steps.push_back(named("blosc", {{"cname", blosc_method},
                                    {"clevel", blosc_level},
                                    {"shuffle", "shuffle"},
                                    {"typesize", type.bytes()},
                                    {"blocksize", 0}}));
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"attributes", attributes()},
          {"shape", shape},
          {"data_type", type_name(type, 3)},
          {"chunk_grid", named("regular", {{"chunk_shape", chunk}})},
          {"chunk_key_encoding", named("default", {{"separator", "/"}})},
          {"fill_value", fill_value},
          {"codecs", steps},
          {"dimension_names", names}};
}

}  // namespace imgfilt
