#!/usr/bin/env node
// Stands in for the command, with JSON Lines as its only format.

import { readFile } from "node:fs/promises";

import * as trommel from "../src/node.js";
import { runCommand } from "./command.js";

const read = (path) => readFile(path).catch(() => undefined);
const { status, stdout, stderr } = await runCommand(trommel, process.argv.slice(2), read);
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = status;
