#include "cli/job/source_watch.h"

#include "core/error.h"
#include "core/formats/inspection.h"
#include "core/run/nodata.h"
#include "core/spelling.h"

namespace imgfilt {

void SourceWatch::refuse_nodata(float nodata, const Filter& filter) {
  nodata_ = nodata;
  refusal_ = fmt::format(
      "it has nodata samples ({}), and {} would take them for values; only box, gaussian and copy leave them "
      "out. To filter them like any other, add --nodata none",
      nodata, quote(filter.text));
}

void SourceWatch::read(Band band) {
  picture_.read(band);
  if (nodata_ && has_nodata(band, *nodata_)) throw RunError(refusal_);
  found_out_of_range_ = found_out_of_range_ || (looks_at_range_ && has_floats_out_of_range(band));
  found_light_ = found_light_ || (looks_at_light_ && has_light_without_alpha(band));
}

}  // namespace imgfilt
