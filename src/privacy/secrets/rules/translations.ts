/** Labels in other languages, under the English name that says as much. `pass` is for words with other meanings too. */
const TRANSLATIONS = {
  password: `senha, palavra passe, contraseña, contrasena, contrasenya, mot de passe, passwort, kennwort, wachtwoord, hasło,
    haslo, heslo, lösenord, losenord, passord, adgangskode, kodeord, salasana, jelszó, jelszo, parolă, şifre, sifre, lozinka,
    geslo, slaptažodis, parool, kata sandi, kata laluan, mật khẩu, mat khau, nenosiri, пароль, парола, лозинка,
    κωδικός πρόσβασης, סיסמה, סיסמא, كلمة المرور, كلمة السر, رمز عبور, گذرواژه, पासवर्ड, পাসওয়ার্ড, รหัสผ่าน, 密码, 密碼, 口令,
    パスワード, 暗証番号, 비밀번호, 패스워드`,
  pass: "parola, clave, mdp, 암호",
  api_key: `clé api, clé d'api, clave api, clave de api, chave api, chave de api, chave da api, chiave api, api schlüssel,
    api ключ, ключ api, apiキー, api 키, 密钥, 秘钥, 金鑰`,
  token: "jeton, segredo, secreto, токен, 令牌, トークン, 토큰",
};

/** Each label as prose and programs write it: `kata sandi`, `kata_sandi`, `kata-sandi`, `katasandi`. */
const ENGLISH = new Map(
  Object.entries(TRANSLATIONS).flatMap(([english, row]) =>
    row
      .split(/,\s+/)
      .flatMap((label) => [" ", "_", "-", ""].map((joint) => [label.replaceAll(" ", joint), english] as const)),
  ),
);

export const TRANSLATED_LITERALS = [...ENGLISH.keys()];

/** A short Latin word may end another by chance, as `senha` ends `desenha`. A long one ends a compound. */
const wordPattern = (label: string) => `${/^[a-z]{1,6}$/.test(label) ? "(?<![a-z])" : ""}${label}(?![a-z])`;
const TRANSLATED = new RegExp(TRANSLATED_LITERALS.map(wordPattern).join("|"), "g");

/** Lower-case text with each of these labels in English. */
export const inEnglish = (text: string): string => text.replace(TRANSLATED, (label) => `_${ENGLISH.get(label)!}_`);
