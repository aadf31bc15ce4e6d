#pragma once

#include <string>

namespace imgfilt::test {

/// Takes the bytes as an image file through `info` and a few jobs, which between them copy, screen, restate
/// and convert its metadata. False if its pixels were refused. What goes wrong without a refusal is thrown.
bool try_to_read(const std::string& bytes);

/// Makes a PNG's checksums right again, so that a change to a chunk reaches the code behind them.
void mend_png_checksums(std::string& bytes);

}  // namespace imgfilt::test
