export const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#1f6bd6"/>
<path d="M6 10h7v6h6v6h7" fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round" stroke-linejoin="round"/>
<path d="M19 10h7M6 22h7" stroke="#9cc6ff" stroke-width="2.6" stroke-linecap="round"/></svg>`;

function section(id: string, title: string): string {
  return `<section aria-labelledby="${id}-title"><h2 id="${id}-title">${title}</h2><div class="card" id="${id}"></div></section>`;
}

/** The page's frame. It holds nothing from the cluster: the script adds that, as text. */
export const SHELL = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sluice</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="page.css">
<script defer src="page.js"></script>
</head>
<body>
<header>
<div class="masthead">
<h1><img src="icon.svg" alt="" width="28" height="28">Sluice</h1>
<p id="place"></p>
<nav aria-label="Sections"><a href="#failing-title">Failing</a><a href="#rollouts-title">Rollouts</a><a href="#modules-title">Modules</a><a href="#fleet-title">Fleet</a></nav>
<p id="link" role="status"></p>
</div>
<div id="alert" role="alert"></div>
</header>
<noscript>This page needs JavaScript. <code>sluice status</code> prints the same in a terminal.</noscript>
<main id="main" hidden>
<ul id="tiles" aria-label="Summary"></ul>
<div class="columns">
<div>${section('failing', 'Failing')}</div>
<div>${section('rollouts', 'Rollouts')}${section('modules', 'Modules by channel')}${section('history', 'Sync history')}</div>
<div>${section('agents', 'Agents')}${section('extensions', 'Extensions')}${section('apps', 'Apps')}</div>
</div>
<section aria-labelledby="fleet-title"><h2 id="fleet-title">Fleet</h2><div class="card">
<div class="search" role="search">
<input id="search" type="search" aria-label="Search the fleet" aria-keyshortcuts="/" autocomplete="off" spellcheck="false" maxlength="500"
 placeholder="Search, as in: region=eu keda@&lt;1.2 state!=ready">
<kbd aria-hidden="true">/</kbd>
<p id="matches" class="quiet end" role="status"></p>
</div>
<div id="fleet"></div>
</div></section>
</main>
</body>
</html>
`;
