#pragma once

#include "core/filters/catalogue.h"
#include "core/filters/expression/expression.h"
#include "core/jobs/side_file.h"

// The texts that the command and the library both take. Each function throws a UsageError that says what the
// text should be, and the caller adds the name of the setting.
namespace imgfilt {

/// Gives the content of the file that follows an @. It may stop once it has more than `limit` bytes.
using ReadFile = std::function<std::string(const std::string& path, std::size_t limit)>;

KernelReader kernel_reader(ReadFile read_file);

/// Takes a formula or `@FILE`. The message of a mistake starts with the file's name, or else with `origin`.
Filter parse_expression_filter(const std::string& text, const ReadFile& read_file,
                               const std::vector<NamedImage>& images, std::string_view origin);

/// Makes the image the recipe's next source. One with no name is a filter's own mask or watermark.
/// `memory_limit` is for reading it while the recipe is parsed, and 0 is the default.
NamedImage add_side_image(const std::string& name, const std::shared_ptr<SideFile>& image, Recipe& recipe,
                          std::uint64_t memory_limit);

/// The place of `text` among `names`, in any letter case.
std::size_t parse_choice(std::string_view text, std::span<const std::string_view> names);

inline constexpr std::string_view kTypeNames[] = {"bit", "u8",  "u16", "i16", "u32",
                                                  "i32", "f16", "f32", "f64", "same"};
WantedType parse_stored_type(std::string_view text);
Background parse_background(std::string_view text);
std::optional<Nodata> parse_nodata(std::string_view text);
/// Returns an extension that can be written, in lower case and without a dot.
std::string parse_format(std::string_view text);

/// How to compute for a user who has asked for this type, and perhaps for a range.
Arithmetic arithmetic_for(const WantedType& type, bool has_range);

}  // namespace imgfilt
