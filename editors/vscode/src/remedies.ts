/** The buttons that go with each kind of error. */

import type { ErrorKind } from "./protocol";

/** `command` is one of ours, without the prefix. */
export interface Remedy {
  title: string;
  command: string;
}

export const RETRY = { title: "Retry", command: "retry" };
export const SET_KEY = { title: "Set API Key", command: "setKey" };
export const SET_UP = { title: "Set Up Model", command: "setUp" };
export const INSTALL = { title: "Install", command: "install" };
export const SET_PATH = { title: "Set Path", command: "setPath" };
export const CHOOSE_MODEL = { title: "Choose Model", command: "chooseModel" };
export const OPEN_SETTINGS = { title: "Open Settings", command: "openSettings" };
export const SHOW_LOG = { title: "Show Log", command: "showLog" };

/** The likeliest comes first. */
export const REMEDIES: Record<ErrorKind, [Remedy, ...Remedy[]]> = {
  no_model: [SET_UP, RETRY],
  no_key: [SET_KEY, CHOOSE_MODEL, RETRY],
  bad_key: [SET_KEY, RETRY],
  unknown_model: [CHOOSE_MODEL, OPEN_SETTINGS, RETRY],
  rate_limit: [RETRY, CHOOSE_MODEL],
  quota: [CHOOSE_MODEL, RETRY],
  overflow: [CHOOSE_MODEL, RETRY],
  network: [RETRY, OPEN_SETTINGS],
  stalled: [RETRY, CHOOSE_MODEL],
  server: [RETRY, CHOOSE_MODEL],
  declined: [CHOOSE_MODEL, RETRY],
  bad_reply: [RETRY, CHOOSE_MODEL],
  bad_request: [CHOOSE_MODEL, SHOW_LOG],
};
