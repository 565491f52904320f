/** Links that lead out of the plugin's files. The frame cannot follow one, and would show the browser's error page. */

/** The address of this session's files. */
const own = location.href.slice(0, location.href.indexOf("/files/payload/"));

function linkOf(event: Event): URL | undefined {
  const link = event.composedPath().find((node) => node instanceof Element && node.matches("a[href], area[href]"));
  const href = (link as Element | undefined)?.getAttribute("href") ?? "#";
  return URL.canParse(href, document.baseURI) ? new URL(href, document.baseURI) : undefined;
}

/** Runs `last` after the page's own listeners, even if one of them stops the event. */
function afterListeners(event: Event, last: () => void): void {
  const done = new AbortController();
  for (const node of event.composedPath()) {
    const listener = () => {
      if (!event.cancelBubble && node !== window) return;
      done.abort();
      last();
    };
    node.addEventListener(event.type, listener, { signal: done.signal });
  }
  setTimeout(() => done.abort());
}

export function catchLinks(open: (url: string) => unknown, save: (ref: string) => unknown): void {
  const listener = (event: MouseEvent) =>
    afterListeners(event, () => {
      const url = linkOf(event);
      if (!url || event.defaultPrevented || event.button > 1) return;
      if (url.protocol === "javascript:" || url.href.startsWith(`${own}/files/`)) return;
      event.preventDefault();
      (url.href.startsWith(`${own}/blobs/`) ? save : open)(url.href);
    });
  addEventListener("click", listener, true);
  addEventListener("auxclick", listener, true);
}
