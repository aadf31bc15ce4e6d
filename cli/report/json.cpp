#include "cli/report/json.h"

#include <nlohmann/json.hpp>

#include "cli/terminal/wording.h"

namespace imgfilt {
namespace {

using Json = nlohmann::ordered_json;

std::string line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json sample(std::optional<double> value, SampleType type) {
  if (!value || std::isnan(*value)) return {};
  if (std::isinf(*value)) return *value > 0 ? "inf" : "-inf";
  return is_integer(type) ? Json(static_cast<std::int64_t>(*value)) : Json(*value);
}

Json times(const Measurement& measurement) {
  return {{"median_s", measurement.median()},
          {"min_s", measurement.least()},
          {"max_s", measurement.greatest()},
          {"times_s", measurement.times}};
}

Json status_object(const BackendStatus& status) {
  Json json{{"name", status.name}, {"available", status.available}};
  json[status.available ? "device" : "reason"] = status.detail;
  if (status.available) json["startup_s"] = status.startup_seconds;
  return json;
}

Json run_object(const BackendRun& run, const Comparison& comparison) {
  Json json = status_object(run.status);
  if (!run.status.available) return json;
  if (run.threads > 0) json["threads"] = run.threads;
  for (const Span part : run.parts) json["parts"].push_back({part.begin, part.end});
  const Phases& phases = run.filter.median_run;
  json["filter"] = times(run.filter);
  json["filter"]["phases_s"] = {
      {"upload", phases.upload}, {"compute", phases.compute}, {"download", phases.download}};
  json["max"] = times(run.max);
  if (comparison.files.empty()) json["max"]["value"] = sample(run.maximum, comparison.shape.format.type);
  return json;
}

Json comparison_object(const Comparison& comparison) {
  if (!comparison.error.empty()) return {{"path", comparison.path}, {"error", comparison.error}};
  Json json{{"identical", comparison.differences.empty()}};
  if (!comparison.differences.empty()) json["differences"] = comparison.differences;
  if (!comparison.path.empty()) json["path"] = comparison.path;
  if (const Shape& shape = comparison.shape; comparison.files.empty()) {
    json["image"] = {{"width", shape.width},
                     {"height", shape.height},
                     {"channels", shape.format.channels()},
                     {"type", name_of(shape.format.type)}};
  }
  if (!comparison.copy.times.empty()) {  // else no file could be read
    json["copy"] = times(comparison.copy);
    for (const BackendRun& run : comparison.backends) json["backends"].push_back(run_object(run, comparison));
  }
  for (const Comparison& file : comparison.files) json["files"].push_back(comparison_object(file));
  return json;
}

}  // namespace

std::string outcome_json(const Job& job, const Outcome& outcome, bool with_times) {
  Json json{{"input", job.input},
            {"output", text_or_null(job.output)},
            {"status", outcome.failed()               ? "failed"
                       : outcome.status == Status::ok ? "ok"
                                                      : "skipped"},
            {"error", text_or_null(outcome.error)},
            {"warnings", outcome.warnings},
            {"seconds", outcome.seconds}};
  if (outcome.rank) json["rank"] = *outcome.rank;
  if (const StageTimes& stages = outcome.found.stages; with_times) {
    json["phases_s"] = {
        {"decode", stages.decode}, {"filter", stages.filter.total()}, {"encode", stages.encode}};
  }
  return line(json);
}

std::string planned_json(const Job& job) {
  return line(
      {{"input", job.input}, {"output", text_or_null(job.output)}, {"error", text_or_null(job.error)}});
}

std::string failure_json(const std::string& path, const std::string& error) {
  return line({{"path", path}, {"error", error}});
}

std::string object_json(const std::string& path, const std::vector<std::string>& names,
                        const std::vector<ObjectColumns::Value>& values) {
  Json json{{"path", path}};
  for (auto name = names.begin(); const ObjectColumns::Value& value : values) {
    const auto* real = std::get_if<double>(&value);
    json[*name++] = real != nullptr ? sample(*real, SampleType::f64)
                                    : std::visit([](const auto& one) { return Json(one); }, value);
  }
  return line(json);
}

std::string maximum_json(const std::string& path, const Outcome& outcome) {
  if (outcome.failed()) return failure_json(path, outcome.error);
  Json json{{"path", path}};
  const Statistic& found = outcome.found.statistic;
  json["max"] = sample(found.of_color(), found.format.type);
  for (const auto& value : found.channels) json["channels"].push_back(sample(value, found.format.type));
  return line(json);
}

std::string summary_json(const std::string& path, const Outcome& outcome) {
  if (outcome.failed()) return failure_json(path, outcome.error);
  Json json{{"path", path}};
  const SampleType type = outcome.found.summary.format.type;
  for (const ChannelSummary& channel : outcome.found.summary.channels) {
    Json percentiles;
    for (auto value = channel.percentiles.begin(); const int percent : kSummaryPercents)
      percentiles[std::to_string(percent)] = sample(*value++, type);
    json["channels"].push_back({{"min", sample(channel.least, type)},
                                {"max", sample(channel.greatest, type)},
                                {"mean", sample(channel.mean, SampleType::f64)},
                                {"stddev", sample(channel.deviation, SampleType::f64)},
                                {"count", channel.count},
                                {"percentiles", percentiles}});
  }
  return line(json);
}

std::string facts_json(const std::string& path, const FileFacts& facts, const std::string& error) {
  if (!error.empty()) return failure_json(path, error);
  const Header& header = facts.first_page;
  const PixelFormat format = header.shape.format;
  Json json{{"path", path},
            {"format", facts.format},
            {"width", header.shape.width},
            {"height", header.shape.height},
            {"channels", format.channels()},
            {"type", name_of(format.type)},
            {"stored_type", name_of(header.stored_type())},
            {"color", name_of(format.color)},
            {"pages", facts.pages},
            {"axes", facts.axes},
            {"shape", facts.lengths},
            {"resolution", nullptr},
            {"nodata",
             header.nodata && std::isnan(*header.nodata) ? "nan" : sample(header.nodata, SampleType::f32)},
            {"side_files", facts.side_files},
            {"metadata", facts.metadata},
            {"losses", Json::array()},
            {"in_place", std::ranges::none_of(facts.losses, &Loss::stops_in_place)}};
  if (const auto& resolution = header.metadata.resolution) {
    json["resolution"] = {
        {"x", resolution->x},
        {"y", resolution->y},
        {"unit", std::array{"none", "inch", "cm"}.at(static_cast<std::size_t>(resolution->unit))}};
  }
  for (const Loss& loss : facts.losses) json["losses"].push_back(with_hint(loss.text, loss.hint));
  return line(json);
}

std::string comparison_json(const Comparison& comparison) { return line(comparison_object(comparison)); }

std::string backend_json(const BackendStatus& status) { return line(status_object(status)); }

std::string filter_json(const CatalogueEntry& entry) {
  return line({{"name", entry.name},
               {"synopsis", entry.synopsis()},
               {"summary", entry.summary},
               {"purpose", entry.purpose}});
}

}  // namespace imgfilt
