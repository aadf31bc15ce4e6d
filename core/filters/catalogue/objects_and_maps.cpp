// The filters for objects, stacks and maps.

#include "core/filters/catalogue/rows.h"
#include "core/filters/objects.h"

namespace imgfilt::catalogue {

FilterGroup objects() {
  constexpr Effect kLabels{computed, kNoUnit, kFindsObjects | kMakesLabels};
  constexpr Effect kRemoves{picked, kLevel, kFindsObjects | kHomogeneous};
  const auto connect = word<Connectivity>(
      "connect", "all, the default, also joins samples that meet at a corner", {"all", "faces"});
  const auto scope =
      word<bool>("scope", "Takes each slice alone. By default objects go on along a Z axis", {"slice"});
  const auto sieve = [](GraphBuilder& builder, double area, Connectivity connectivity, bool by_slice) {
    lower_sieve(builder, static_cast<std::uint64_t>(area), connectivity, by_slice);
  };
  const auto largest = [](GraphBuilder& builder, Connectivity connectivity, bool by_slice) {
    lower_sieve(builder, std::nullopt, connectivity, by_slice);
  };
  return {
      row("label", "Numbers the objects, which are all that is not 0", "gray otsu label", kLabels,
          lower_label, connect, scope),
      row("watershed", "Numbers the objects, and splits those that touch", "gray otsu watershed:2", kLabels,
          lower_watershed,
          number("depth", "How far the distance to the background must dip between two objects, in pixels", 1,
                 0, limits::kImageSide),
          scope),
      row("sieve", "Removes small objects; with --indexed, merges small patches", "gray otsu sieve:50",
          kRemoves, sieve,
          required(number("area", "The fewest samples of an object that stays", 0, 1, 1e15, Kind::whole)),
          connect, scope),
      row("largest", "Removes all objects but the largest", "gray otsu largest", kRemoves, largest, connect,
          scope),
      row("fill-holes", "Makes objects white, with the holes in them", "gray otsu fill-holes",
          {computed, kNoUnit, kFindsObjects | kMakesMask}, lower_fill_holes, scope),
      row("distance", "The exact distance to the background, in f32", "gray otsu distance normalize",
          {computed, kNoUnit, kFindsObjects}, lower_distance,
          word<bool>("measure", "In the file's own units, instead of pixels", {"units"}), scope),
  };
}

FilterGroup stacks_and_maps() {
  const auto z = number<HeightFactor>(
      "z", "Takes the heights to the map's unit; leave it out for metres on a map in degrees", 1, -1e9, 1e9);
  CatalogueEntry project =
      row("project", "One image from the slices of a stack", "project:max",
          {bounded, kLevel, kReshapes | kJoinsSlices}, lower_projection,
          word<Project::Kind>("kind", "How the slices are joined; the first is the default",
                              {std::begin(Project::kNames), std::end(Project::kNames)}));
  project.refine = [](std::span<const Argument> arguments, Filter& filter) {
    if (value_of<Project::Kind>(arguments[0]) <= Project::Kind::min) filter.effect.fidelity = picked;
  };
  return {
      project,
      window_row("majority", "Cleans a map of classes, by the commonest value of a window", "majority:5:disk",
                 kPicks, lower_majority, limits::kMajoritySide),
      row("fill-voids", "Interpolates voids from their edges", "f32 fill-voids:20", {bounded, kLevel},
          lower_fill_voids,
          number<int>("distance", "How far from valid samples it fills, in pixels", 100, 1,
                      limits::kVoidDistance, Kind::whole)),
      row("hillshade", "Shaded relief of an elevation model, in u8", "hillshade:altitude=30:z=2",
          {computed, kNoUnit}, lower_hillshade,
          number("azimuth", "The sun's direction, in degrees clockwise from north", 315, -360, 360),
          number("altitude", "Its height above the horizon, in degrees", 45, 0, 90), z),
      row("slope", "The steepness of an elevation model, in degrees", "slope", {computed, kNoUnit},
          lower_slope, z),
      row("aspect", "The way that the ground faces, in degrees clockwise from north", "aspect",
          {computed, kNoUnit}, lower_aspect, z),
  };
}

}  // namespace imgfilt::catalogue
