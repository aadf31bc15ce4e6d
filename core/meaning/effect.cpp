#include "core/meaning/effect.h"

namespace imgfilt {

Calibrations Effect::applied_to(const Calibrations& input, RangeMode range) const {
  if (!weight || (has(kObeysRange) && range >= RangeMode::shift) || (has(kMixesChannels) && input.size() > 1))
    return Calibrations::unknown();
  return input.changed([&](Calibration& channel) {
    if (has(kTakesRatios) && channel.weight != 0 && channel.offset != 0) channel.weight.reset();
    if (channel.weight) *channel.weight *= *weight;
  });
}

Meaning Effect::applied_to(Meaning meaning, RangeMode range, Border border) const {
  meaning.calibrations = applied_to(meaning.calibrations, range);
  meaning.is_bilevel =
      has(kMakesMask) || (meaning.is_bilevel && (fidelity <= Fidelity::picked || has(kKeepsBilevel)));
  meaning.is_mask = meaning.is_mask && fidelity <= Fidelity::bounded;
  if (has(kUsesWhite) || (has(kObeysRange) && range >= RangeMode::shift)) {
    meaning.white.reset();
    meaning.needs_floats = false;
  }
  // A zero border brings in a sample that the input may not have.
  const bool reads_zeros = border == Border::zero && fidelity > Fidelity::moved;
  meaning.fidelity = std::max(meaning.fidelity, reads_zeros ? Fidelity::computed : fidelity);
  return meaning;
}

}  // namespace imgfilt
