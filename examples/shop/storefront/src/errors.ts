import type { NextFunction, Request, Response } from "express";

/** A failure that is the customer's to mend. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function handleError(error: unknown, _request: Request, response: Response, next: NextFunction): void {
  if (error instanceof Refusal) {
    response.status(error.status).json({ error: error.message });
  } else {
    next(error);
  }
}
