// A mocha reporter that appends each result to the report.
const { openSync, writeSync } = require("node:fs");

module.exports = function (runner) {
  const report = openSync(process.env.TEST_PROBE_REPORT, "a");
  const { stringify } = JSON; // tests may replace it
  const send = (fields) => writeSync(report, stringify(fields) + "\n");
  const result = (status) => (test, error) => {
    const message = error ? `${error.message}\n${error.stack ?? ""}` : "";
    send({ id: test.fullTitle(), file: test.file ?? "", status, message });
  };
  runner.on("pass", result("passed"));
  runner.on("fail", result("failed"));
  runner.on("pending", result("skipped"));
};
