#include "cli/batch/journal_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <fstream>
#include <map>
#include <sstream>

#include "cli/batch/journal_version_1.h"
#include "core/base/error.h"
#include "core/io/file_identity.h"

namespace imgfilt {
namespace {

constexpr std::string_view kVersionLine = "imgfilt-journal 2";
constexpr const char* kAttribute = "user.imgfilt";

/// Throws unless the first line names a known version. A line that a crash cut short is accepted.
std::string checked_first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  if (kVersionLine.starts_with(line) || line == kVersion1Line) return line;
  throw RunError(path + " is not a journal that this version of imgfilt can use; delete it to start afresh");
}

std::string with_checksum(std::string_view text) { return fmt::format("{} {:x}", text, stable_hash(text)); }

std::string text_of(const JournalLine& line) {
  return with_checksum(fmt::format("{} {:x}", line.word, fmt::join(line.numbers, " ")));
}

/// The result is empty if the line fails its checksum.
JournalLine parse_line(const std::string& whole) {
  const std::string text = whole.substr(0, whole.rfind(' '));
  JournalLine line;
  if (whole != with_checksum(text)) return line;
  std::istringstream words(text);
  words >> line.word;
  for (std::uint64_t number = 0; words >> std::hex >> number;) line.numbers.push_back(number);
  return line;
}

JournalLine line_of(const JournalRecord& it) {
  JournalLine line{"file", {it.run, it.name, it.stamp, it.input, it.before, it.after, it.size, it.time_ns}};
  for (const JournalStep& step : it.history) {
    line.numbers.insert(line.numbers.end(),
                        {step.run, step.options, step.is_certain ? 1U : 0U, step.statistics.size()});
    for (const double number : step.statistics) line.numbers.push_back(std::bit_cast<std::uint64_t>(number));
  }
  return line;
}

std::optional<JournalRecord> record_of(const JournalLine& line) {
  std::span<const std::uint64_t> rest = line.numbers;
  if (line.word != "file" || rest.size() < 8) return std::nullopt;
  JournalRecord record{rest[0], rest[1], rest[2], rest[3], rest[4], rest[5], rest[6], rest[7]};
  for (rest = rest.subspan(8); !rest.empty(); rest = rest.subspan(4 + rest[3])) {
    if (rest.size() < 4 || rest[3] > rest.size() - 4) return std::nullopt;
    record.history.push_back({rest[0], rest[1], rest[2] != 0});
    for (const std::uint64_t bits : rest.subspan(4, rest[3]))
      record.history.back().statistics.push_back(std::bit_cast<double>(bits));
  }
  return record;
}

}  // namespace

JournalContents JournalContents::read(const std::string& path) {
  checked_first_line(path);
  std::ifstream file(path);
  if (!file) throw_system_error("cannot read " + path);
  JournalContents contents;
  std::vector<JournalLine> others;
  std::set<std::uint64_t> forgotten;
  std::map<std::uint64_t, std::uint64_t> closing;
  for (std::string text; std::getline(file, text);) {
    JournalLine line = parse_line(text);
    if (std::optional<JournalRecord> record = record_of(line)) {
      contents.records.push_back(std::move(*record));
    } else if (line.word == "complete" && line.numbers.size() == 1) {
      contents.complete.insert(line.numbers[0]);
    } else if (line.word == "closing" && line.numbers.size() == 2) {
      closing[line.numbers[0]] = line.numbers[1];
    } else if (line.word == "forget" && line.numbers.size() == 1) {
      forgotten.insert(line.numbers[0]);
    } else {
      others.push_back(std::move(line));
    }
  }
  for (JournalRecord& record : contents.records) {
    if (forgotten.contains(record.run)) record.forget_own_step();
  }
  for (const auto& [run, options] : closing) {
    if (!forgotten.contains(run)) contents.closing.insert(options);
  }
  migrate_version_1(others, contents);
  return contents;
}

JournalWriter::JournalWriter(std::string path) : path_(std::move(path)) {
  // Another run may remove the file before it is locked. Where there are no locks, it is used unlocked.
  for (std::optional<FileIdentity> named;
       !named || named->place() != FileIdentity::of(file_.get()).value_or(*named).place();) {
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666));
    check(static_cast<bool>(file_));
    flock(file_.get(), LOCK_SH);
    named = FileIdentity::of(path_);
  }
  // A program that knows only version 1 must refuse the journal from now on, and not skip the new lines.
  if (checked_first_line(path_) == kVersion1Line)
    check(
        write_fully(Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW)).get(), kVersionLine));
  const off_t size = lseek(file_.get(), 0, SEEK_END);
  char last = 0;
  if (size == 0) {
    append(fmt::format("{}\n", kVersionLine));
  } else {
    torn_ = pread(file_.get(), &last, 1, size - 1) != 1 || last != '\n';
  }
}

void JournalWriter::check(bool succeeded) const {
  if (!succeeded) throw_system_error("cannot write the journal " + path_);
}

void JournalWriter::append(const std::string& text) {
  torn_ = !write_fully(file_.get(), text);
  check(!torn_);
  written_ += text.size();
}

void JournalWriter::add(const JournalLine& line) {
  append(fmt::format("{}{}\n", torn_ ? "\n" : "", text_of(line)));
}

void JournalWriter::add_record(const JournalRecord& record) {
  add(line_of(record));
  // A power cut must not keep the rename and lose the record.
  if (record.is_in_place()) check(fdatasync(file_.get()) == 0);
}

bool JournalWriter::take_over() { return flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

bool JournalWriter::is_shared() const {
  return FileIdentity::of(file_.get()).value_or(FileIdentity()).size != written_;
}

std::optional<JournalRecord> attached_record(const std::string& path) {
  std::string text(std::max<ssize_t>(getxattr(path.c_str(), kAttribute, nullptr, 0), 0), 0);
  if (text.empty() || getxattr(path.c_str(), kAttribute, text.data(), text.size()) < 0) return std::nullopt;
  return record_of(parse_line(text));
}

void attach_record(const std::string& path, const JournalRecord& record) {
  const std::string text = text_of(line_of(record));
  if (record.history.empty() || setxattr(path.c_str(), kAttribute, text.data(), text.size(), 0) != 0)
    removexattr(path.c_str(), kAttribute);
}

}  // namespace imgfilt
