import { parseArgs } from 'node:util'
import { codeOf, didYouMean, messageOf, own, UsageError } from '@nil-bench/base'
import { VERSION } from '@nil-bench/vitest/settings'
import { type Command, helpOf, parserOptions } from './command.ts'
import { baselineCommand } from './commands/baseline.ts'
import { exportCommand } from './commands/export.ts'
import { initCommand } from './commands/init.ts'
import { mcpCommand } from './commands/mcp.ts'
import { pullCommand } from './commands/pull.ts'
import { reportCommand } from './commands/report.ts'
import { restoreCommand } from './commands/restore.ts'
import { rulesCommand } from './commands/rules.ts'
import { serveCommand } from './commands/serve.ts'
import { showCommand } from './commands/show.ts'

const COMMANDS: Record<string, Command> = {
  init: initCommand,
  pull: pullCommand,
  baseline: baselineCommand,
  report: reportCommand,
  show: showCommand,
  export: exportCommand,
  serve: serveCommand,
  mcp: mcpCommand,
  rules: rulesCommand,
  restore: restoreCommand,
}

const OVERVIEW = `Usage: nil-bench <command> [options]

${Object.entries(COMMANDS)
  .map(([name, { summary }]) => `  ${name.padEnd(10)} ${summary}`)
  .join('\n')}

The suites themselves run in vitest. Example:
  vitest run --project safety`

function parse(name: string, command: Command, args: string[]) {
  try {
    return parseArgs({ args, options: parserOptions(command), allowPositionals: true })
  } catch (error) {
    const flag = codeOf(error) === 'ERR_PARSE_ARGS_UNKNOWN_OPTION' && /'(-[^']*)'/.exec(messageOf(error))?.[1]
    const valid = Object.keys(parserOptions(command)).map((known) => `--${known}`)
    throw new UsageError(
      flag ? `${name} has no option ${flag}. ${didYouMean(flag, valid)}` : messageOf(error),
    )
  }
}

async function dispatch([name = '--help', ...args]: string[]): Promise<number | undefined> {
  if (['--help', '-h', 'help'].includes(name)) return void console.log(OVERVIEW)
  if (['--version', '-v'].includes(name)) return void console.log(VERSION)
  const command = own(COMMANDS, name)
  if (!command)
    throw new UsageError(`There is no command "${name}". ${didYouMean(name, Object.keys(COMMANDS))}`)
  const { values, positionals } = parse(name, command, args)
  if (values.help) return void console.log(helpOf(command))
  const text = (flag: string) => (typeof values[flag] === 'string' ? values[flag] : undefined)
  return command.run({ positionals, text })
}

/** Runs the command line, and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  try {
    return (await dispatch(args)) ?? 0
  } catch (error) {
    if (!(error instanceof UsageError)) throw error
    console.error(`nil-bench: ${error.message}`)
    return 2
  }
}
