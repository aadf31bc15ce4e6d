#include "cli/batch/journal_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>

#include "core/error.h"
#include "core/files/file_identity.h"

namespace imgfilt {
namespace {

constexpr std::string_view kVersionLine = "imgfilt-journal 1";

std::string checksum_of(std::string_view text) { return fmt::format(" {:x}", stable_hash(text)); }

/// A first line that a crash cut short is accepted as this version's.
void check_version(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  if (kVersionLine.starts_with(line)) return;
  throw RunError(path + " is not a journal that this version of imgfilt can use; delete it to start afresh");
}

}  // namespace

JournalContents JournalContents::read(const std::string& path, std::optional<std::uint64_t> ending_run) {
  check_version(path);
  std::ifstream file(path);
  if (!file) throw_system_error("cannot read " + path);
  JournalContents contents;
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> keys_of_run;
  const auto end_run = [&](std::uint64_t run) {
    for (const std::uint64_t key : keys_of_run[run]) contents.done.erase(key);
  };
  std::istringstream words;
  for (std::string line; std::getline(file, line);) {
    const std::string text = line.substr(0, line.rfind(' '));
    if (line != text + checksum_of(text)) continue;
    words.clear();
    words.str(text);
    std::string word;
    words >> word;
    std::vector<std::uint64_t> numbers;
    for (std::uint64_t number = 0; words >> std::hex >> number;) numbers.push_back(number);

    if (word == "done" && numbers.size() == 6) {
      const DoneRecord record{numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]};
      contents.done.emplace(record.key, record);
      contents.unfinished.insert(record.recipe);
      keys_of_run[record.run].push_back(record.key);
    } else if (word == "maxima" && !numbers.empty()) {
      contents.maxima.push_back(numbers);
    } else if (word == "finished" && numbers.size() == 1) {
      contents.unfinished.erase(numbers[0]);
    } else if (word == "end" && numbers.size() == 1) {
      end_run(numbers[0]);
    }
  }
  if (ending_run) end_run(*ending_run);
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
  check_version(path_);
  // The empty line parts this run's records from a last one that was cut short.
  const bool is_new = lseek(file_.get(), 0, SEEK_END) == 0;
  append(fmt::format("{}\n", is_new ? kVersionLine : ""));
}

void JournalWriter::check(bool succeeded) const {
  if (!succeeded) throw_system_error("cannot write the journal " + path_);
}

void JournalWriter::append(const std::string& text) {
  torn_ = !write_fully(file_.get(), text);
  check(!torn_);
  written_ += text.size();
}

void JournalWriter::add(std::string_view word, const std::vector<std::uint64_t>& numbers) {
  std::string line(word);
  for (const std::uint64_t number : numbers) line += fmt::format(" {:x}", number);
  append(fmt::format("{}{}{}\n", torn_ ? "\n" : "", line, checksum_of(line)));
}

void JournalWriter::add_done(const DoneRecord& record) {
  add("done", {record.run, record.key, record.recipe, record.input, record.output, record.content});
  // A power cut must not keep the rename and lose the record.
  if (record.is_in_place()) check(fdatasync(file_.get()) == 0);
}

void JournalWriter::add_maxima(const std::vector<std::uint64_t>& numbers) { add("maxima", numbers); }

void JournalWriter::add_finished(std::uint64_t recipe) { add("finished", {recipe}); }

void JournalWriter::add_end(std::uint64_t run) { add("end", {run}); }

bool JournalWriter::take_over() { return flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

bool JournalWriter::is_shared() const {
  return FileIdentity::of(file_.get()).value_or(FileIdentity()).size != written_;
}

}  // namespace imgfilt
