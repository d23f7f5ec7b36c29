#!/usr/bin/env node
import net from 'node:net';
import { fail, runCommand } from './command.ts';

// `sluice diff | head` closes the pipe early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : 2),
);
process.on('uncaughtException', (error) => process.exit(fail(error)));

// Node abandons each of a host's addresses but the last after 250 ms, which is less than a far-away handshake takes.
net.setDefaultAutoSelectFamilyAttemptTimeout(Math.max(2000, net.getDefaultAutoSelectFamilyAttemptTimeout()));

process.exitCode = await runCommand(process.argv.slice(2));
