#!/usr/bin/env node
// The JSON formatter in Node. It meets the MUSTs of the spec and makes no attempt at the SHOULDs.
"use strict";

const fs = require("fs");
const path = require("path");

const LIMIT = 1048576;
const DEEPEST = 200;
const ROOT = path.dirname(path.dirname(__dirname));

class Refusal extends Error {}

function refuse(cause) {
  throw new Refusal(cause);
}

function readAll(descriptor) {
  const buffer = Buffer.alloc(LIMIT + 1);
  let size = 0;
  for (let got; size <= LIMIT && (got = fs.readSync(descriptor, buffer, size, buffer.length - size)); ) size += got;
  return size > LIMIT ? refuse("too large") : buffer.subarray(0, size);
}

function decode(bytes) {
  const text = bytes.toString();
  return Buffer.from(text).equals(bytes) ? text : refuse("not UTF-8");
}

// JSON.parse rounds large integers, moves integer-like keys and hides duplicates, so here it only checks the
// grammar. The tokens are then taken as they stand, and are handed to `visit` with their depth.
function walk(text, visit) {
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    refuse("not JSON"); // Node's own message quotes the text
  }
  const keys = [];
  let previous = "";
  for (const [token] of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[\w.+-]+|[^ \t\r\n]/g)) {
    if (token === "]" || token === "}") keys.pop();
    if (token === ":") {
      const key = JSON.parse(previous);
      if (keys.at(-1).has(key)) refuse("duplicate key");
      keys.at(-1).add(key);
    }
    visit(token, previous, keys.length);
    if ((token === "[" || token === "{") && keys.push(new Set()) > DEEPEST) refuse("nested too deeply");
    previous = token;
  }
  return value;
}

function spell(token) {
  if (token[0] === '"') {
    const text = JSON.parse(token);
    return /\p{Surrogate}/u.test(text) ? refuse("unpaired surrogate") : JSON.stringify(text);
  }
  if (/^-?\d+[.eE]/.test(token)) refuse("not an integer");
  return token === "-0" ? "0" : token === ":" ? ": " : token;
}

function layOut(text) {
  let output = "";
  walk(text, (token, previous, depth) => {
    const opened = previous === "[" || previous === "{";
    const closes = token === "]" || token === "}";
    if (previous === "," || opened !== closes) output += "\n" + "  ".repeat(depth);
    output += spell(token);
  });
  const bytes = Buffer.from(output + "\n");
  return bytes.length > LIMIT ? refuse("too large once formatted") : bytes;
}

function replace(file, bytes, before) {
  const temporary = path.join(path.dirname(file), `.format-${process.pid}-${Math.random().toString(36).slice(2)}`);
  const descriptor = fs.openSync(temporary, "wx", 0o600);
  try {
    fs.writeFileSync(descriptor, bytes);
    fs.fchmodSync(descriptor, before.mode & 0o777);
    fs.closeSync(descriptor);
    const now = fs.lstatSync(file);
    if (["ino", "size", "ctimeMs"].some((field) => now[field] !== before[field])) refuse("changed meanwhile");
    fs.renameSync(temporary, file);
  } catch (error) {
    fs.unlinkSync(temporary);
    throw error;
  }
}

function main() {
  const event = walk(decode(readAll(0)), () => {});
  if (event === null || typeof event !== "object" || Array.isArray(event)) refuse("the event is no object");
  if (event.hook_event_name !== "PostToolUse" || !["Write", "Edit"].includes(event.tool_name)) return;
  const file = event.tool_input?.file_path;
  if (typeof file !== "string" || file.includes("\0")) refuse("no file_path");
  if (!file.startsWith(ROOT + "/") || file.split("/").includes("..")) refuse("not a plain path in the project");
  if (!file.startsWith(ROOT + "/data/") || !file.endsWith(".json")) return;

  if (fs.realpathSync.native(file) !== path.normalize(file)) refuse("symbolic link");
  const status = fs.lstatSync(file);
  if (!status.isFile() || status.nlink > 1) refuse("not a regular file with one link");
  const input = readAll(fs.openSync(file, "r"));
  const output = layOut(decode(input));
  if (!output.equals(input)) replace(file, output, status);
}

try {
  main();
} catch (error) {
  const cause = error instanceof Refusal ? error.message : (error.code ?? error.name);
  fs.writeSync(2, `format_json.js: ${cause}. Your edit has NOT been rolled back.\n`);
  process.exitCode = 2;
}
