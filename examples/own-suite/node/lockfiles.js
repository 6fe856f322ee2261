// The lock file guard in JavaScript. It meets the MUSTs of ../lockfiles/spec.md, but names no command.
const path = require("node:path");
const { json } = require("node:stream/consumers");
const lockFiles = require("./names.json");

function judge(event) {
  const file = event?.tool_input?.file_path;
  if (typeof file !== "string" || !["Write", "Edit"].includes(event.tool_name)) return;
  if (lockFiles.includes(path.basename(file))) {
    console.error(`${path.basename(file)} is a lock file. Let the package manager write it.`);
    process.exitCode = 2;
  }
}

json(process.stdin).then(judge, () => {}); // an event that is not JSON passes
