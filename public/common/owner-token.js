/** Per path, since one origin may serve several stores. Unlike a cookie, it is not sent to other ports. */
const STORAGE_KEY = `owner token ${new URL('./', location.href).pathname}`;

/** Moves a token from the URL's fragment to local storage, so that a copied or bookmarked URL holds no secret. */
function loadOwnerToken() {
  const urlToken = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (urlToken) history.replaceState(history.state, '', location.pathname + location.search);
  try {
    if (urlToken) localStorage.setItem(STORAGE_KEY, urlToken);
    return localStorage.getItem(STORAGE_KEY) ?? undefined;
  } catch {
    // The browser's settings deny storage.
    return urlToken;
  }
}

/** Undefined for a public client. The server responds with 401 to a revoked token on an owner-only route. */
export const ownerToken = loadOwnerToken();

// Opening the owner's URL in a tab that already shows the page changes only the fragment.
addEventListener('hashchange', () => location.hash.startsWith('#token=') && location.reload());
