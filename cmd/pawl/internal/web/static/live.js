// Fetches the page again, and replaces the parts that have changed. The rest keeps its place, its focus and what was typed.
"use strict";

const interval = 2000;

async function refresh() {
	const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
	if (!response.ok && response.status !== 404) {
		throw new Error(response.statusText);
	}
	const next = new DOMParser().parseFromString(await response.text(), "text/html");
	if (next.title !== document.title) {
		location.reload();
	}
	for (const part of document.querySelectorAll("[data-live]")) {
		const fresh = next.getElementById(part.id);
		const selected = !getSelection().isCollapsed && getSelection().containsNode(part, true);
		if (fresh && !selected && !fresh.isEqualNode(part)) {
			const link = part.contains(document.activeElement) && document.activeElement.href;
			part.replaceChildren(...fresh.childNodes);
			[...part.querySelectorAll("a")].find((a) => a.href === link)?.focus({ preventScroll: true });
		}
	}
}

async function loop() {
	if (document.getElementById("live").checked && !document.hidden) {
		document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
	}
	setTimeout(loop, interval);
}

setTimeout(loop, interval);
