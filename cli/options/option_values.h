#pragma once

#include "cli/options/options.h"
#include "core/jobs/recipe_parser.h"

// Each throws a UsageError that says what the value should be; the caller adds the option's name.
namespace imgfilt {

int parse_whole(std::string_view text, int least, int greatest);

/// A positive number that may end in K, M, G or T, each `thousand` times the last; a B or iB may follow.
std::uint64_t parse_amount(std::string_view text, int thousand);

Shape parse_shape(std::string_view text);
/// Returns x, y and perhaps z.
std::vector<int> parse_chunk_shape(std::string_view text);
Shard parse_shard(std::string_view text);
std::vector<std::string> parse_backends(std::string_view text);
/// The counts are sorted in rising order, and each appears once.
std::vector<int> parse_thread_counts(std::string_view text);
std::string parse_output(const std::string& path);
std::optional<ColorMatrix> parse_matrix(const std::string& name);
std::string parse_chart_path(const std::string& path);

/// These take `TEXT` or `@FILE`. A file is read unless the options hold its content already.
void add_filter(const std::string& text, Options& options);
void add_kernel(const std::string& text, Options& options);
void add_expression(const std::string& text, Options& options);
/// Takes `NAME=FILE`. All images must be added before any filter, kernel or expression.
void add_named_image(const std::string& text, Options& options);

}  // namespace imgfilt
