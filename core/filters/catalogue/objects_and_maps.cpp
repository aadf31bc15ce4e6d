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
          lower_label, connect, scope)
          .defined_as("The numbers are u32 from 1, in the order that SciPy gives"),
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
          scope)
          .defined_as("Of two equal ones, the first stays"),
      row("fill-holes", "Makes objects white, with the holes in them", "gray otsu fill-holes",
          {computed, kNoUnit, kFindsObjects | kMakesMask}, lower_fill_holes, scope)
          .defined_as("A hole is background that does not reach the edge through faces, as in SciPy"),
      row("distance", "The exact distance to the background, in f32", "gray otsu distance normalize",
          {computed, kNoUnit, kFindsObjects}, lower_distance,
          word<bool>("measure", "In the file's own units, instead of pixels", {"units"}), scope)
          .defined_as("It is infinite in an image with no background"),
  };
}

FilterGroup stacks_and_maps() {
  const auto z = number<HeightFactor>(
      "z", "Takes the heights to the map's unit; leave it out for metres on a map in degrees", 1, -1e9, 1e9);
  CatalogueEntry project =
      row("project", "One image from the slices of a stack", "project:max",
          {bounded, kLevel, kReshapes | kJoinsSlices}, lower_projection,
          word<Project::Kind>("kind", "How the slices are joined; the first is the default",
                              {std::begin(Project::kNames), std::end(Project::kNames)}))
          .defined_as(
              "sum and stddev, which divides by n, give f32. An even number of slices has the mean of the "
              "middle two for its median");
  project.refine = [](std::span<const Argument> arguments, Filter& filter) {
    if (value_of<Project::Kind>(arguments[0]) <= Project::Kind::min) filter.effect.fidelity = picked;
  };
  return {
      project,
      window_row("majority", "Cleans a map of classes, by the commonest value of a window", "majority:5:disk",
                 kPicks, lower_majority, limits::kMajoritySide)
          .defined_as("In a tie, the centre's value wins, or else the lowest"),
      row("fill-voids", "Interpolates voids from their edges", "f32 fill-voids:20", {bounded, kLevel},
          lower_fill_voids,
          number<int>("distance", "How far from valid samples it fills, in pixels", 100, 1,
                      limits::kVoidDistance, Kind::whole))
          .defined_as("Each void is interpolated along its row, its column and both diagonals, so a plane is "
                      "filled exactly. Classes take the nearest"),
      row("hillshade", "Shaded relief of an elevation model, in u8", "hillshade:altitude=30:z=2",
          {computed, kNoUnit}, lower_hillshade,
          number("azimuth", "The sun's direction, in degrees clockwise from north", 315, -360, 360),
          number("altitude", "Its height above the horizon, in degrees", 45, 0, 90), z)
          .defined_as("By Horn's method, from 1 to 255"),
      row("slope", "The steepness of an elevation model, in degrees", "slope", {computed, kNoUnit},
          lower_slope, z)
          .defined_as("By Horn's method, in f32"),
      row("aspect", "The way that the ground faces, in degrees clockwise from north", "aspect",
          {computed, kNoUnit}, lower_aspect, z)
          .defined_as("Flat ground is NaN"),
  };
}

}  // namespace imgfilt::catalogue
