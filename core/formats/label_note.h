// A file of labels says so, since it must not be resampled, padded or shown as levels are. A TIFF has the
// note as its PageName, and a FITS file as a card. NPY has no place for it.

#pragma once

#include "core/formats/formats.h"

namespace imgfilt {

/// Moves the note, if there is one, from the metadata into the meaning.
void take_label_note(Header& header);
void put_label_note(Header& header, const Capacity& capacity);

}  // namespace imgfilt
