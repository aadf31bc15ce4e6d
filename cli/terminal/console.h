#pragma once

#include <string>
#include <string_view>

#include "cli/terminal/wording.h"

namespace imgfilt {

/// Control characters and bytes that are not UTF-8 become escapes, so that a file's name cannot break a line
/// or steer the terminal.
std::string printable(std::string_view text);

/// Some codecs' libraries print debug lines, and cannot be told not to. This drops all that goes through the
/// streams of C and C++, which the functions here do not use.
void silence_libraries();

/// Writes the text to standard output unchanged. Throws if the write fails.
void print_result(std::string_view text);

// Each of these makes the message printable, and writes it as one line on standard error.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

/// The columns of the terminal behind standard error, or 0 if there is none that can redraw a line.
int status_width();
/// Shows a line that any later output replaces. An empty `line` clears the status.
void show_status(std::string_view line);

/// The text in colour, if standard output is a terminal and NO_COLOR is not set.
std::string highlighted(std::string_view text);
/// A bar of blocks that fills `fraction` of `cells` columns, and is padded with spaces to all of them.
std::string bar(double fraction, int cells);

/// A line of a list on the terminal. A term too long for its column gets a line of its own.
std::string two_columns(const std::string& term, std::size_t width, std::string_view meaning);

}  // namespace imgfilt
