// Errors, with the messages of the command.

class TrommelError extends Error {
  constructor(message, { line, column, file } = {}) {
    super(message);
    // A loop that runs out of turns has its place only in its message.
    const [, quotedLine, quotedColumn] = message.match(/^ *--> .*:(\d+):(\d+)$/m) ?? [];
    this.line = line ?? (quotedLine && Number(quotedLine));
    this.column = column ?? (quotedColumn && Number(quotedColumn));
    this.file = file ?? undefined;
  }
}

export class ModelError extends TrommelError {
  name = "ModelError";
}

export class RunError extends TrommelError {
  name = "RunError";
}

export const errorOf = (failure) => new (failure.isBadInput ? ModelError : RunError)(failure.message, failure);
