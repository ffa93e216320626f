#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "cli/report.h"

namespace shaderd::cli {
namespace {

void set(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = printable(value).c_str();
}

void add_case(pugi::xml_node suite, const CaseReport& report) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "name", report.name);
  set(test, "classname", (std::filesystem::current_path() / report.path).parent_path().filename().string());
  set(test, "file", report.path.string());
  set(test, "time", fmt::format("{:.6f}", report.seconds));
  if (report.verdict.ok() && !report.counts_as_failure()) return;

  // A case that shows nothing, or a failure that the baseline already had, is shown as skipped.
  pugi::xml_node outcome = test.append_child(report.counts_as_failure() ? "failure" : "skipped");
  set(outcome, "type", report.verdict.ok() ? "changed" : report.verdict.status);
  set(outcome, "message", report.verdict.ok() ? "differs from the baseline" : report.verdict.message);
  outcome.text() = describe(report).c_str();
}

}  // namespace

std::string junit_report(std::string_view name, std::span<const CaseReport> reports) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  pugi::xml_node properties;
  for (const std::string& build : builds_in(reports)) {
    if (!properties) properties = suite.append_child("properties");
    const pugi::xml_node property = properties.append_child("property");
    set(property, "name", "build_id");
    set(property, "value", build);
  }
  size_t failures = 0;
  size_t skipped = 0;
  double seconds = 0;
  for (const CaseReport& report : reports) {
    add_case(suite, report);
    failures += report.counts_as_failure() ? 1 : 0;
    skipped += !report.counts_as_failure() && !report.verdict.ok() ? 1 : 0;
    seconds += report.seconds;
  }
  set(suite, "name", name);
  suite.append_attribute("tests") = reports.size();
  suite.append_attribute("failures") = failures;
  suite.append_attribute("errors") = 0;
  suite.append_attribute("skipped") = skipped;
  set(suite, "time", fmt::format("{:.6f}", seconds));

  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace shaderd::cli
