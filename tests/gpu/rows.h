#pragma once

#include <string>
#include <vector>

#include "core/base/pixel_format.h"

namespace imgfilt::test {

/// One row of the GPU benchmark. Its text is joined by hand, because nvcc cannot compile fmt 9's `format`.
struct Row {
  std::string filter;  // a name from the catalogue, "kernel" or "max"
  int size;  // a sigma for the filters that take one, else the window's side; 0 if `filter` says it all
  PixelFormat format;
  /// Of the square image. The default is far larger than any L2 cache. Rows that are bound by arithmetic
  /// take a smaller one, or the rivals would need minutes.
  int side = 12000;
  bool has_nodata = false;

  Shape shape() const { return {side, side, format}; }

  /// As `make_graph` takes it. A "kernel" is dense, and not separable.
  std::string spelled() const {
    if (filter == "emboss" || filter == "sharpen" || filter == "sobel" || filter == "gamma") return filter;
    if (size == 0) return filter;
    if (filter != "kernel") return filter + ":" + std::to_string(size);
    std::string kernel = std::to_string(size) + ": ";
    for (int cell = 0; cell < size * size; ++cell) kernel += std::to_string(1 + cell * cell % 19) + " ";
    return kernel + "/ sum";
  }

  /// One word, since the race's lines are split at spaces.
  std::string name() const {
    const std::string sized = size == 0 ? filter : filter + ":" + std::to_string(size);
    return sized + (has_nodata ? "+nodata/" : "/") + std::string(name_of(format.type)) + "x" +
           std::to_string(format.channels());
  }
};

inline std::vector<Row> benchmark_rows() {
  constexpr int kSmall = 4000;
  std::vector<Row> rows;
  for (const PixelFormat format : {PixelFormat{SampleType::u8, Color::rgb},
                                   {SampleType::u16, Color::gray},
                                   {SampleType::f32, Color::gray}}) {
    for (const char* filter : {"emboss", "sharpen", "sobel", "box", "median", "dilate"})
      rows.push_back({filter, 3, format});
    rows.insert(rows.end(), {{"max", 1, format},
                             {"gamma", 1, format},
                             {"morph-gradient", 7, format},
                             {"kernel", 5, format},
                             {"kernel", 15, format, kSmall},
                             {"gaussian", 2, format},
                             {"gaussian", 10, format},
                             {"gaussian", 50, format, kSmall},
                             {"unsharp", 2, format},
                             {"box", 7, format},
                             {"box", 31, format},
                             {"box", 101, format, kSmall},
                             {"dilate", 7, format},
                             {"dilate", 31, format},
                             {"dilate", 101, format, kSmall},
                             {"median", 5, format},
                             {"median", 7, format, kSmall},
                             {"median", 9, format, kSmall},
                             {"median", 11, format, kSmall},
                             {"median", 21, format, kSmall / 2},
                             {"median", 101, format, kSmall / 2}});
    for (const char* filter : {"dilate:31:disk",
                               "tophat:51:disk",
                               "box:31:disk",
                               "median:31:disk",
                               "percentile:25:15",
                               "majority:5",
                               "outliers",
                               "stddev:9",
                               "dog",
                               "log",
                               "flatten",
                               "guided",
                               "bilateral",
                               "nlmeans",
                               "deconvolve",
                               "canny",
                               "sauvola",
                               "hillshade",
                               "slope",
                               "clahe",
                               "otsu",
                               "threshold",
                               "stretch",
                               "resize:25%",
                               "resize:150%",
                               "pixelate:4",
                               "gaussian:2x2x2",
                               "median:3x3x3",
                               "=abs(v-v[1,0])*sqrt(v)"})
      rows.push_back({filter, 0, format, kSmall / 2});
    for (const Row& row : {Row{"gaussian", 2}, {"box", 31}, {"median", 5}, {"sobel", 3}})
      rows.push_back({row.filter, row.size, format, kSmall / 2, true});
  }
  for (const Row& row :
       {Row{"sharpen", 3}, {"gaussian", 2}, {"box", 31}, {"unsharp", 2}, {"median", 5}, {"guided", 9}})
    rows.push_back({row.filter, row.size, {SampleType::u8, Color::rgba}});
  return rows;
}

}  // namespace imgfilt::test
