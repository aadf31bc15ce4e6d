#include "core/formats/side_paths.h"

#include <unistd.h>

#include <list>
#include <map>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/formats.h"
#include "core/formats/world_file.h"

namespace imgfilt {
namespace {

/// Raster attribute tables and histograms make an .aux.xml large.
constexpr std::size_t kMostAuxBytes = 16 << 20;
constexpr std::size_t kMostWorldBytes = 64 << 10;

bool is_regular(const std::string& path) {
  const auto file = FileIdentity::of(path);
  return file && file->regular;
}

std::string in_capitals(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return text;
}

/// The path without its extension, and with a dot at its end.
std::string stem_of(const std::string& image) {
  const std::string extension = extension_of(image);
  return extension.empty() ? image + '.' : image.substr(0, image.size() - extension.size());
}

/// The paths that a world file may have, in the order in which GDAL tries them.
std::vector<std::string> world_paths(const std::string& image) {
  const std::string extension = lower_case(extension_of(image));
  std::vector<std::string> endings{"wld"};
  if (extension.size() > 1) endings = {{extension.front(), extension.back(), 'w'}, extension + 'w', "wld"};
  const std::string stem = stem_of(image);
  std::vector<std::string> paths;
  for (const std::string& ending : endings)
    paths.insert(paths.end(), {stem + ending, stem + in_capitals(ending)});
  return paths;
}

std::string projection_path(const std::string& image) {
  const std::string stem = stem_of(image);
  return !is_regular(stem + "prj") && is_regular(stem + "PRJ") ? stem + "PRJ" : stem + "prj";
}

std::string read_side_text(const std::string& path, std::size_t limit) {
  if (!is_regular(path)) return {};
  try {
    return read_text(path, limit);
  } catch (const RunError& error) {
    throw RunError("{}: {}", path, error.what());
  }
}

SideFiles side_files_of_name(const std::string& image) {
  SideFiles found;
  const auto exists = [&](const std::string& path) {
    return is_regular(path) && (found.paths.push_back(path), true);
  };
  const auto read = [&](const std::string& path, std::size_t limit) {
    return exists(path) ? read_side_text(path, limit) : "";
  };
  for (const std::string& path : world_paths(image)) {
    if (found.texts.world.empty()) found.texts.world = read(path, kMostWorldBytes);
  }
  if (!found.texts.world.empty()) found.texts.projection = read(projection_path(image), kMostWorldBytes);
  found.texts.aux_xml = read(image + ".aux.xml", kMostAuxBytes + 1);
  if (exists(image + ".msk")) found.mask_path = image + ".msk";
  found.has_overviews = exists(image + ".ovr");
  return found;
}

/// An image of overviews or a mask, and then its own side files.
std::vector<std::string> with_own_side_files(const std::string& path) {
  return {path, path + ".ovr", path + ".aux.xml"};
}

/// The other images and maps that differ from this one only in their extension.
std::vector<std::string> namesakes_of(const std::string& image) {
  std::vector<std::string_view> extensions{"shp", "ecw", "sid", "img", "bil", "asc"};
  for (const Format& format : formats())
    extensions.insert(extensions.end(), format.extensions.begin(), format.extensions.end());
  const auto own = FileIdentity::of(image);
  std::vector<std::string> found;
  for (const std::string_view extension : extensions) {
    for (const std::string& ending : {std::string(extension), in_capitals(std::string(extension))}) {
      const std::string path = stem_of(image) + ending;
      const auto file = FileIdentity::of(path);
      if (file && (!own || own->place() != file->place())) found.push_back(path);
    }
  }
  return found;
}

/// The new content of each side file. An empty one is to be removed.
using SideChanges = std::map<std::string, std::string>;

/// A world file and a .prj are named by the image's stem, so they may be another file's too.
void plan_world_file(const std::string& image, const SideTexts& texts, SideChanges& changes) {
  const std::vector<std::string> paths = world_paths(image);
  if (texts.world.empty() && std::ranges::none_of(paths, is_regular)) return;
  const std::vector<std::string> namesakes = namesakes_of(image);
  const auto refuse = [&](const std::string& path, const std::string& owner) {
    throw RunError(
        "{} would have to change, but it also belongs to {}; give the output another name or folder", path,
        owner);
  };
  const std::optional<MapTransform> wanted = parse_world_file(texts.world);
  bool is_placed = false;
  bool was_placed = false;
  for (const std::string& path : paths) {
    const std::optional<MapTransform> stated = parse_world_file(read_side_text(path, kMostWorldBytes));
    if (!stated) continue;
    const auto owner = std::ranges::find_if(namesakes, [&](const std::string& other) {
      return lower_case(extension_of(other)) != "shp" && std::ranges::count(world_paths(other), path) > 0;
    });
    if (owner == namesakes.end()) changes[path] = texts.world, was_placed = true;
    if (owner == namesakes.end() || stated == wanted) {
      is_placed = true;
    } else if (wanted && path == paths[0]) {
      refuse(path, *owner);
    } else if (wanted && !is_placed) {
      changes[paths[0]] = texts.world, is_placed = true;  // readers try that name first
    }
  }
  if (wanted && !is_placed) changes.try_emplace(paths[0], texts.world);

  const std::string projection = projection_path(image);
  const std::string stated = read_side_text(projection, kMostWorldBytes);
  if (texts.projection.empty()) {
    if (was_placed && namesakes.empty()) changes[projection] = "";
  } else if (stated.empty() || namesakes.empty()) {
    changes[projection] = texts.projection;
  } else if (stated != texts.projection) {
    refuse(projection, namesakes[0]);
  }
}

void plan_side_files(const std::string& image, const SideTexts& texts, SideChanges& changes) {
  plan_world_file(image, texts, changes);
  changes[image + ".aux.xml"] = texts.aux_xml;
  for (const std::string& path : {image + ".ovr", image + ".msk"}) {
    if (!is_regular(path)) continue;
    for (const std::string& outdated : with_own_side_files(path)) changes[outdated] = "";
  }
}

void remove_outdated(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error("cannot remove the outdated " + path);
}

}  // namespace

SideFiles SideFiles::beside(const std::string& image) {
  if (image.empty()) return {};
  SideFiles found = side_files_of_name(image);
  if (const std::string target = follow_links(image); target != image && !found.matter())
    found = side_files_of_name(target);
  if (found.texts.aux_xml.size() > kMostAuxBytes)
    throw RunError("its side file (.aux.xml) is larger than the limit of {} MiB", kMostAuxBytes >> 20);
  return found;
}

bool may_be_side_file(std::string_view name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(std::array{"w", ".wld", ".prj", ".aux.xml", ".msk", ".ovr"},
                             [&](const char* ending) { return lower.ends_with(ending); });
}

bool has_side_mask(const std::string& image) {
  return is_regular(image + ".msk") || is_regular(follow_links(image) + ".msk");
}

std::vector<std::string> side_text_paths(const std::string& image) {
  std::vector<std::string> paths = world_paths(image);
  const std::string stem = stem_of(image);
  paths.insert(paths.end(), {stem + "prj", stem + "PRJ", image + ".aux.xml"});
  return paths;
}

void commit_with_side_files(OutputFile& output, const std::string& input, bool may_replace) {
  if (output.temporary_path().empty() || has_store_name(output.temporary_path())) return output.commit();
  SideChanges changes;
  plan_side_files(output.path(), output.side_texts, changes);
  // The file that a link leads to changes too, and may have side files under its own name.
  if (const std::string target = follow_links(output.path()); target != output.path()) {
    if (const SideFiles own = side_files_of_name(target); own.matter() || own.has_overviews)
      plan_side_files(target, output.side_texts, changes);
  }
  std::list<OutputFile> written;
  std::list<OutputFile> removed;  // an empty temporary file tells `recover_commit` of each removal
  for (const auto& [path, text] : changes) {
    const auto old = FileIdentity::of(path);
    if (text.empty() ? !old || !old->regular : read_side_text(path, text.size() + 1) == text) continue;
    if (const auto read = FileIdentity::of(input); old && read && old->place() == read->place()) continue;
    if (old && !old->regular) throw RunError("cannot write {}: it is not a plain file", path);
    if (old && !may_replace)
      throw RunError("{} exists and would not describe the output, but no file may be replaced", path);
    if (text.empty() && access(path.c_str(), W_OK) != 0)
      throw_system_error("cannot remove the outdated " + path);
    OutputFile& file = (text.empty() ? removed : written).emplace_back(path, output.is_durable());
    if (!text.empty()) file.write(text);
    file.seal();
  }
  without_interrupts([&] {
    // No two files can be renamed at once. An output that can be made again is therefore absent while its
    // side files change. One that replaces its input cannot be, so it takes its name first, and
    // `recover_commit` can finish the rest.
    if (output.is_durable())
      output.commit();
    else if (!written.empty() || !removed.empty())
      remove_outdated(follow_links(output.path()));
    for (OutputFile& file : written) file.commit();
    for (; !removed.empty(); removed.pop_front()) remove_outdated(removed.front().path());
    output.commit();
  });
}

void recover_commit(const std::string& image, const ListTemporaries& temporaries_of) {
  const std::string target = follow_links(image);
  const std::vector<std::string> own = temporaries_of(target);
  std::vector<std::string> sides;
  for (const std::string& name : std::set{image, target}) {
    for (const auto& paths :
         {side_text_paths(name), with_own_side_files(name + ".ovr"), with_own_side_files(name + ".msk")})
      sides.insert(sides.end(), paths.begin(), paths.end());
  }
  for (const std::string& side : sides) {
    const std::string side_target = follow_links(side);
    for (const std::string& path : temporaries_of(side_target)) {
      // Side files are sealed after their image. So if the image's temporary file is gone, it has taken its
      // name, and theirs were about to.
      const auto file = own.empty() ? FileIdentity::of(path) : std::nullopt;
      if (file && file->size > 0) {
        if (std::rename(path.c_str(), side_target.c_str()) != 0) throw_system_error("cannot write " + side);
        continue;
      }
      if (file) remove_outdated(side);
      unlink(path.c_str());
    }
  }
  for (const std::string& path : own) unlink(path.c_str());
}

}  // namespace imgfilt
