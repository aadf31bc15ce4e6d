// The graph, its schedule, and statistics.

#include "core/graph/schedule.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {

TEST_CASE("the halos of a chain add up, and those of branches do not") {
  const auto halo = [](const std::vector<std::string>& filters) {
    const Halo found = Schedule(make_graph(filters, {}, gray(99, 99))).halo();
    return std::pair(found.x, found.y);
  };
  CHECK(halo({"open:7", "1 2 1"}) == std::pair(7, 6));
  CHECK(halo({"morph-gradient:7"}) == std::pair(3, 3));
  CHECK(halo({"invert"}) == std::pair(0, 0));
}

TEST_CASE("values that are alive together never share a buffer, and a chain needs only two") {
  CHECK(Schedule(make_graph({"open:7", "sobel", "box:9"}, {}, gray(9, 9))).buffers == 2);
  for (int seed = 0; seed < 200; ++seed) {
    const Schedule schedule(make_graph({"graph:" + std::to_string(seed)}, {}, gray(9, 9)));
    for (Value value = 0; value + 1 < schedule.slots.size(); ++value) {
      for (Value later = value + 1; later <= schedule.slots[value].readers.back() + 1; ++later)
        REQUIRE(schedule.slots[later].buffer != schedule.slots[value].buffer);
    }
  }
}

TEST_CASE("a crop changes the size, and the nodes after it see its edges") {
  const Filter cropped{"crop", [](GraphBuilder& builder) {
                         builder.add(Crop{{{1, 3}, {1, 2}}}, builder.type());
                         builder.add(Extremum{3, 3, true}, builder.type());
                       }};
  const Image image = make_image(gray(4, 3), {99, 99, 99, 99, 99, 5, 6, 99, 99, 99, 99, 99});
  const Graph graph = build_graph({cropped}, {}, image.shape());
  REQUIRE(graph.output() == gray(2, 1));
  CHECK(Schedule(graph).source_rows({0, 1}) == Span{1, 2});
  Image result(graph.output());
  reference_backend().prepare(graph)->filter(image.band(), result.band());
  CHECK(samples_of(result.band()) == Samples{6, 6});
  CHECK_THROWS_AS(Schedule(build_graph({cropped}, {Border::wrap}, image.shape())), std::logic_error);
}

TEST_CASE("statistics merge in any order, across formats once pooled, and survive the journal") {
  const auto pooled = [](const Shape& shape, const Samples& samples) {
    return maximum_of(reference_backend(), make_image(shape, samples).band()).pooled();
  };
  const Statistic parts[] = {pooled({1, 1, {SampleType::u8, Color::rgba}}, {1, 100, 3, 255}),
                             {},
                             pooled(gray(2, 1, SampleType::f32), {0.25, NAN}),
                             pooled(gray(1, 1, SampleType::u16), {25699})};
  for (std::size_t first = 0; first < 4; ++first) {
    Statistic all;
    for (std::size_t i = 0; i < 4; ++i) all.merge(parts[(first + i) % 4]);
    CHECK(all.of_color() == 25700);
    BatchStatistics stored;
    make_recipe({"normalize:batch"}, {}, gray(1, 1)).batch_question().value().add_answer(all, stored);
    CHECK(stored == BatchStatistics{25700});
  }
}

}  // namespace imgfilt::test
