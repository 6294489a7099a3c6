/** Enter alone says no. */
export async function confirm(message: string): Promise<boolean> {
  const prompts = await import("@clack/prompts");
  return (await prompts.confirm({ message, initialValue: false, output: process.stderr })) === true;
}
