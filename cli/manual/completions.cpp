#include <fmt/ranges.h>

#include "cli/manual/manual.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

Choices choices_of(Completer completer) { return completer != nullptr ? completer() : Choices(); }

std::span<const CommandEntry> named_commands() { return command_table().subspan(1); }

std::string words_of(const Choices& choices) {
  std::string text;
  for (const Choice& choice : choices) text.append(text.empty() ? "" : " ").append(choice.word);
  return text;
}

/// Puts the text between single quotes, in a form that bash, zsh and fish all read.
std::string shell_quoted(std::string_view text) {
  std::string result = "'";
  for (const char letter : text) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text)
    result.append(special.find(letter) == std::string_view::npos ? 0 : 1, '\\') += letter;
  return result;
}

/// Filtering has no name, and so comes last, as the `*` of a shell's case statement.
template <class MakeBranch>
std::string branch_on_command(const MakeBranch& branch) {
  std::string text;
  for (const CommandEntry& entry : named_commands()) text += branch(entry.name, entry);
  return text + branch("*", command_table()[0]);
}

std::string bash_action(Completer completer) {
  return fmt::format("files={} choices='{}'", completer == complete_files, words_of(choices_of(completer)));
}

std::string bash_script() {
  constexpr std::string_view kFrame = R"sh(# shellcheck shell=bash
_imgfilt() {{
  local words current previous options choices files
  # COMP_WORDS is also split at colons and equals signs, which filters hold.
  read -ra words <<<"${{COMP_LINE:0:COMP_POINT}}"
  [[ ${{COMP_LINE:COMP_POINT-1:1}} != ' ' ]] || words+=('')
  current=${{words[-1]}} previous=${{words[-2]}}
  if [[ $current == --*=* ]]; then previous=${{current%%=*}} current=${{current#*=}}; fi
  case ${{words[1]}} in
{commands}  esac
  case $previous in
{values}    *)
      if ((${{#words[@]}} == 2)); then choices='{names}' files=true; fi
      if [[ $current == -* ]]; then choices=$options files=false; fi ;;
  esac
  # The keys that follow a filter's name may follow its values too.
  local name=${{current%%:*}} sought=$current
  if [[ $current == *:* ]]; then sought=$name:${{current##*:}}; fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$sought")
  if [[ $current == *:* ]]; then COMPREPLY=("${{COMPREPLY[@]/#"$name"/"${{current%:*}}"}}"); fi
  if [[ ${{COMPREPLY[*]}} == *= ]]; then compopt -o nospace; fi
  COMPREPLY=("${{COMPREPLY[@]#"${{current%"$2"}}"}}")
  if $files; then compopt -o default; fi
}}
complete -F _imgfilt imgfilt
)sh";
  const std::string commands = branch_on_command([](std::string_view label, const CommandEntry& command) {
    Choices options;
    for (const OptionEntry& entry : option_table()) {
      if (entry.applies_to(command.command)) options.push_back({fmt::format("--{}", entry.name)});
    }
    return fmt::format("    {}) {} options='{}' ;;\n", label, bash_action(command.completer),
                       words_of(options));
  });
  std::string values;
  for (const OptionEntry& entry : option_table()) {
    if (entry.value.empty()) continue;
    values +=
        fmt::format("    {}--{}) {} ;;\n", entry.letter.empty() ? "" : fmt::format("-{} | ", entry.letter),
                    entry.name, bash_action(entry.completer));
  }
  return fmt::format(kFrame, fmt::arg("commands", commands), fmt::arg("values", values),
                     fmt::arg("names", fmt::join(names_in(named_commands()), " ")));
}

std::string zsh_list(const Choices& choices) {
  std::string text;
  for (const Choice& choice : choices)
    text += "\n    " + shell_quoted(fmt::format("{}:{}", with_backslashes(choice.word, ":"), choice.meaning));
  return text;
}

std::string zsh_action(Completer completer) {
  if (completer == complete_files) return "_files";
  if (completer == complete_filters) return "{_describe filter filters}";
  return completer == nullptr ? " " : fmt::format("({})", words_of(choices_of(completer)));
}

std::string zsh_specification(const OptionEntry& entry) {
  const bool is_flag = entry.value.empty();
  const std::string rest =
      fmt::format("[{}]{}", with_backslashes(entry.summary(), "[]:"),
                  is_flag ? "" : fmt::format(":{}:{}", entry.value, zsh_action(entry.completer)));
  const std::string long_form = fmt::format("--{}{}", entry.name, is_flag ? "" : "=");
  return fmt::format("\n      '*'{}{}",
                     entry.letter.empty() ? long_form : fmt::format("{{-{},{}}}", entry.letter, long_form),
                     shell_quoted(rest));
}

std::string zsh_script() {
  constexpr std::string_view kFrame = R"sh(#compdef imgfilt
_imgfilt() {{
  local -a specifications commands=({names})
  local -a filters=({filters})
  case $words[2] in
{commands}  esac
  if ((CURRENT == 2)); then
    [[ $PREFIX == -* ]] || _describe command commands
  elif [[ -n ${{(M)commands:#${{words[2]}}:*}} ]]; then
    shift words
    ((CURRENT--))
  fi
  _arguments -s -S $specifications
}}
if [[ $funcstack[1] == _imgfilt ]]; then _imgfilt "$@"; else compdef _imgfilt imgfilt; fi
)sh";
  const std::string commands = branch_on_command([](std::string_view label, const CommandEntry& command) {
    std::string text;
    if (command.completer != nullptr) text = shell_quoted("*:argument:" + zsh_action(command.completer));
    for (const OptionEntry& entry : option_table()) {
      if (entry.applies_to(command.command)) text += zsh_specification(entry);
    }
    return fmt::format("    {}) specifications=({}) ;;\n", label, text);
  });
  Choices names;
  for (const CommandEntry& entry : named_commands())
    names.push_back({std::string(entry.name), entry.summary});
  return fmt::format(kFrame, fmt::arg("names", zsh_list(names)),
                     fmt::arg("filters", zsh_list(complete_filters())), fmt::arg("commands", commands));
}

std::string fish_option(const OptionEntry& entry) {
  std::vector<std::string_view> commands;
  for (const CommandEntry& command : command_table()) {
    if (entry.applies_to(command.command)) commands.push_back(command.title());
  }
  std::string line =
      fmt::format("complete -c imgfilt -n '__imgfilt_is {}' -l {}", fmt::join(commands, " "), entry.name);
  if (!entry.letter.empty()) line += fmt::format(" -s {}", entry.letter);
  if (!entry.value.empty()) line += entry.completer == complete_files ? " -rF" : " -x";
  std::string choices;
  for (const Choice& choice : choices_of(entry.completer))
    choices += fmt::format("\n  {}\\t\"{}\"", choice.word, choice.meaning);
  if (!choices.empty()) line += " -a " + shell_quoted(choices);
  return fmt::format("{} -d {}\n", line, shell_quoted(entry.summary()));
}

std::string fish_script() {
  std::string text;
  for (const CommandEntry& entry : named_commands()) {
    text += fmt::format("complete -c imgfilt -n 'test (count (commandline -opc)) = 1' -a {} -d {}\n",
                        entry.name, shell_quoted(entry.summary));
    if (entry.completer == complete_files) continue;
    text += fmt::format("complete -c imgfilt -n '__imgfilt_is {}' -f -a '{}'\n", entry.name,
                        words_of(choices_of(entry.completer)));
  }
  for (const OptionEntry& entry : option_table()) text += fish_option(entry);
  return fmt::format(R"sh(function __imgfilt_is
  set -l word (commandline -opc)[2]
  contains -- "$word" {}; or set word {}
  contains -- $word $argv
end
{})sh",
                     fmt::join(names_in(named_commands()), " "), command_table()[0].title(), text);
}

}  // namespace

std::string completion_script(Shell shell) {
  return shell == Shell::bash ? bash_script() : shell == Shell::zsh ? zsh_script() : fish_script();
}

}  // namespace imgfilt
