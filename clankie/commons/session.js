// Signing in: how this tab gets a token, and when it may show it.

import { routes } from "./operations.js";
import { dropKey, hex, keepKey, signer } from "./signing.js";

const TOKEN = "clankie.1.token";
const HOME = "clankie.1.home";
const DEVICE = "clankie.1.device";

/** The service itself speaks only HTTP, so this page came through the owner's proxy. */
export const isDevice = location.protocol === "https:";
/** A phone ends tabs by itself, so nothing may go with one. */
export const storage = isDevice ? localStorage : sessionStorage;

/** A name that only the tabs which are signed in know. @param {string} name */
export const privateName = (name) => `${name}.${storage.getItem(TOKEN)}`;

export const home = () => storage.getItem(HOME);

/** @param {string} text */
const digest = async (text) => hex(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));

/**
 * The header for one request. Any program can take the port while the service is down, so whatever
 * has it must first show that it knows the token.
 * @param {AbortSignal} [signal]
 */
export async function authorization(signal) {
  const [token, nonce] = [storage.getItem(TOKEN), crypto.randomUUID()];
  if (token === null) return undefined;
  const device = isDevice ? `&device=${storage.getItem(DEVICE)}` : "";
  const response = await fetch(`${routes.ProveService.path}?nonce=${nonce}${device}`, { signal });
  const shown = await response.text();
  if (shown.includes(await digest(`proof ${nonce} ${isDevice ? await digest(token) : token}`)))
    return { Authorization: `Bearer ${token}` };
  if (isDevice && !response.ok) throw new Error("The proxy does not reach the service");
  // A page of that program's could read it here after a reload.
  storage.removeItem(TOKEN);
  await dropKey();
  return undefined;
}

/** @param {string} link */
const ticketOf = (link) => new URLSearchParams(link.split("#")[1]).get("ticket");

/** @param {{path: string}} route @param {object} request */
async function post({ path }, request) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(request) }).catch(() => undefined);
  return response?.ok ? response.json() : undefined;
}

/** A tab whose ticket is refused goes on with the token that it has. @param {Api.Ticket} ticket */
async function trade(ticket) {
  /** @type {Api.PageSession | undefined} */
  const session = await post(routes.TradeTicket, ticket);
  if (!session) return;
  storage.setItem(TOKEN, session.token);
  storage.setItem(HOME, session.home ?? "");
  if (session.device) storage.setItem(DEVICE, session.device);
  else await keepKey(session.token);
}

/** Such as "iPhone" or "Android". */
const deviceName = () => navigator.userAgent.match(/iPhone|iPad|Android|Macintosh|Windows|Linux(?!; Android)/)?.[0];

/** An app on the home screen may share nothing with the browser that scans a code. @param {string} link */
export function pairWith(link) {
  if (ticketOf(link)) location.hash = `ticket=${ticketOf(link)}`;
}

/** Loads the page again with a link, if this browser was signed in before. It then never returns. */
async function fetchLink() {
  const sign = await signer();
  /** @type {Api.Ticket | undefined} */
  const offered = sign && (await post(routes.OfferTicket, {}));
  if (!sign || !offered) return;
  const query = { ticket: offered.ticket, signature: await sign(offered.ticket), view: location.hash.slice(1) };
  location.replace(`${routes.VisitPage.path}?${new URLSearchParams(query)}`);
  await new Promise(() => {});
}

/** Trades the link's ticket, and says whether this tab has a token. */
export async function signIn() {
  // A new link pasted into this tab changes only the fragment, which loads nothing.
  addEventListener("hashchange", () => ticketOf(location.hash) && location.reload());
  // Only a link from `fetchLink` has a view. Its ticket is empty if the key is no longer good.
  const [ticket, view] = [ticketOf(location.hash), new URLSearchParams(location.hash.slice(1)).get("view")];
  if (ticket !== null) history.replaceState(null, "", view ? `/#${view}` : "/");
  if (ticket) await trade({ ticket, name: deviceName() });
  if (!isDevice && view === null && storage.getItem(TOKEN) === null) await fetchLink();
  return storage.getItem(TOKEN) !== null;
}
