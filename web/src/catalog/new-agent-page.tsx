export default function Unwritten(): null {
  return null;
}
