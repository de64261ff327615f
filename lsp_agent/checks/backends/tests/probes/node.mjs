// A reporter for `node --test` that appends each result to the report.
import { appendFileSync } from "node:fs";
import { relative, resolve } from "node:path";

export default async function* (events) {
  const titles = new Map(); // by file: the running test, after the suites that hold it
  const errors = new Map(); // by file: what it wrote to stderr
  for await (const { type, data } of events) {
    const file = resolve(data?.file ?? "");
    if (type === "test:stderr") {
      errors.set(file, ((errors.get(file) ?? "") + data.message).slice(-4000));
    } else if (type === "test:start") {
      titles.set(file, [...(titles.get(file) ?? []).slice(0, data.nesting), data.name]);
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details?.error;
      const isGroup = error ? error.failureType === "subtestsFailed" : data.details?.type === "suite";
      if (isGroup) continue;
      const name = relative(".", file).replaceAll("\\", "/");
      const result = { file, line: data.line ?? 0, status: error ? "failed" : "passed" };
      if (resolve(data.name) === file) {
        Object.assign(result, { id: name, message: errors.get(file) ?? "", status: error ? "unloadable" : "passed" });
      } else {
        const outer = (titles.get(file) ?? []).slice(0, data.nesting);
        result.id = [name, ...outer, data.name].join(" > ");
        result.message = String(error?.cause?.stack ?? error?.message ?? "");
      }
      if (data.skip || data.todo) result.status = "skipped";
      appendFileSync(process.env.TEST_PROBE_REPORT, JSON.stringify(result) + "\n");
    }
  }
}
