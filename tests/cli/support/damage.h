#pragma once

#include <string>

namespace imgfilt::test {

/// Reads every page of the bytes as an image file, and writes its metadata in each form, within a small limit
/// on memory. True if they were read, false if they were refused; anything else that goes wrong is thrown.
bool try_to_read(const std::string& bytes);

/// Makes a PNG's checksums right again, so that a change to a chunk reaches the code behind them.
void mend_png_checksums(std::string& bytes);

}  // namespace imgfilt::test
